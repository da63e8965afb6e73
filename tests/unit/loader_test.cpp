#include <gtest/gtest.h>

#include <csignal>

#include "stress/loader/corpus.hpp"
#include "stress/loader/ledger.hpp"
#include "tests/fakes/rig.hpp"

namespace rigcheck {
namespace {

const Path& corpus() {
  static const TempFolder scratch;
  static const Path folder = ensure_corpus(Folder::open(scratch.path()), 1, [] {});
  return folder;
}

TEST(Corpus, HasImageNetsFileSizeAndKeepsToItsLimit) {
  Bytes total = 0;
  for (const auto& file : std::filesystem::directory_iterator(corpus())) {
    total += file.file_size();
  }
  EXPECT_LT(total, kMostCorpusBytes);
  EXPECT_NEAR(static_cast<double>(total) / kCorpusImages, 115'000, 10'000);
}

struct Damage {
  const char* planted_at;
  std::size_t byte;
  const char* reported_as;
};

class EveryHandOff : public testing::TestWithParam<Damage> {};
INSTANTIATE_TEST_SUITE_P(Loader, EveryHandOff,
                         testing::Values(Damage{"path", 3, "path"}, Damage{"read", 5000, "read"},
                                         Damage{"decode", 8, "decode"}, Damage{"transform", 8, "transform"},
                                         Damage{"shared memory", 8, "shared memory"},
                                         Damage{"receipt", 30, "shared memory"}, Damage{"staging", 8, "staging"},
                                         Damage{"sample list", 8, "sample list"}));

TEST_P(EveryHandOff, NamesItsStep) {
  Rig rig("loader: {workers: 2, batch_size: 4, sample_list: 1M}");
  std::filesystem::create_directory_symlink(corpus(), rig.context().scratch().name() / "corpus");
  rig.plant(GetParam().planted_at, flip(GetParam().byte), 3);
  const auto workload = rig.make();
  Work work;
  while (work.images < 30) {
    work += rig.run(*workload, 1);
  }
  workload->finish();
  ASSERT_EQ(rig.faults().size(), 1);
  EXPECT_EQ(rig.faults()[0].step, GetParam().reported_as);
}

TEST(Loader, ReplacesAWorkerThatCrashes) {
  Rig rig("loader: {workers: 1, batch_size: 2, sample_list: 1M}");
  std::filesystem::create_directory_symlink(corpus(), rig.context().scratch().name() / "corpus");
  rig.plant("transform", [](auto) { __builtin_trap(); }, 3);
  const auto workload = rig.make();
  for (Work work; work.images < 10;) {
    work += rig.run(*workload, 1);
  }
  ASSERT_EQ(rig.faults().size(), 1);
  EXPECT_EQ(rig.faults()[0].signal, "SIGILL");
}

// One file, loaded by hand.
struct OneFile : testing::Test {
  explicit OneFile(bool generated = true) : dataset(folder.path(), generated, [] {}) {
    sampler.draw();
    load();
    load();
  }
  Work load() { return ledger.enter(reader.load(0)); }
  std::string only_step() { return rig.faults().size() == 1 ? rig.faults()[0].step : "not one fault"; }

  Rig rig{"loader: {}"};
  TempFolder folder;
  Path file = folder.write("a.jpeg", read_file(corpus() / "0000.jpeg").value_or(""));
  Dataset dataset;
  Sampler sampler{1, 1};
  SampleReader reader{rig.context(), dataset, 1};
  Ledger ledger{rig.context(), dataset, sampler, reader};
};

TEST_F(OneFile, IsVerifiedByAnEarlierLoad) { EXPECT_EQ(load().images, 1); }

TEST_F(OneFile, WrongInTheCacheAndRightOnDiskIsThePageCache) {
  rig.plant("read", flip(5000), 0, INT32_MAX);
  EXPECT_FALSE(load().any());
  EXPECT_EQ(only_step(), "page cache");
}

TEST_F(OneFile, WrongFromTheDiskTooIsTheDisk) {
  rig.plant("disk", flip(5000));
  Observation seen = reader.load(0);
  seen.file ^= 1U;
  ledger.enter(seen);
  EXPECT_EQ(only_step(), "disk");
}

TEST_F(OneFile, NotFoundAndThenThereIsAFault) {
  Observation seen = reader.load(0);
  seen.found_on_retry = true;
  ledger.enter(seen);
  EXPECT_EQ(only_step(), "open");
}

struct UsersFile : OneFile {
  UsersFile() : OneFile(false) {}
};

TEST_F(UsersFile, ThatIsMovedAwayAndBackIsOnlyNoted) {
  std::filesystem::rename(file, folder.path() / "away");
  rig.plant("not found", [&](auto) { std::filesystem::rename(folder.path() / "away", file); });
  load();
  ledger.send_notes();
  EXPECT_TRUE(rig.faults().empty());
  EXPECT_EQ(rig.events<Note>().at(0).example, file);
}

TEST_F(UsersFile, ThatIsEditedIsOnlyNotedAndThenVerifiedAgain) {
  folder.write("a.jpeg", read_file(corpus() / "0001.jpeg").value_or(""));
  EXPECT_FALSE(load().any());
  EXPECT_EQ(load().images, 1);
  ledger.send_notes();
  EXPECT_TRUE(rig.faults().empty());
  EXPECT_EQ(rig.events<Note>().size(), 1);
}

TEST(Transform, NormalisesAsImageNetTrainingDoes) {
  Rig rig("loader: {}");
  for (const auto& [width, height] : {std::pair(1U, 1U), {3U, 900U}, {500U, 375U}, {2000U, 1500U}}) {
    Transform transform(rig.context());
    transform.start(width);
    transform.begin(width, height);
    for (unsigned row = 0; row < height; row += kStripRows) {
      std::ranges::fill(view_as<std::uint32_t>(transform.next_strip()), 0xff0080ffU);  // red 255, green 128, blue 0
      transform.strip_filled();
    }
    const auto tensor = view_as<float>(transform.tensor());
    const std::array<double, 3> expected{(1 - 0.485) / 0.229, ((128 / 255.0) - 0.456) / 0.224, -0.406 / 0.225};
    for (std::size_t index = 0; index < tensor.size(); ++index) {
      ASSERT_NEAR(tensor[index], expected.at(index / kSide / kSide), 1e-4) << width;
    }
  }
}

}  // namespace
}  // namespace rigcheck
