#include <CLI/CLI.hpp>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "common/json.hpp"
#include "configs/profile_loader.hpp"
#include "stress/catalog.hpp"

namespace rigcheck {
namespace {

Json summary(const Profile& profile) {
  return {{"name", profile.name},
          {"description", profile.description},
          {"seconds", profile.duration()},
          {"stages", profile.stages.size()}};
}

void list(bool json) {
  Json summaries = Json::array();
  std::string table;
  for (const BuiltinProfile& builtin : builtin_profiles()) {
    const Profile profile = parse_profile(find_profile(std::string(builtin.name)), catalog());
    summaries.push_back(summary(profile));
    table += fmt::format("{:<12}{:>7}  {}\n", profile.name, format_duration(profile.duration()), profile.description);
  }
  print(json ? to_text({{"profiles", summaries}}, 2) : table);
}

void show(const std::string& name, bool json) {
  const ProfileSource source = find_profile(name);
  Json document = summary(parse_profile(source, catalog()));
  document["yaml"] = source.text;
  print(json ? to_text(document, 2) : printable_lines(source.text));
}

}  // namespace

Action define_profiles(CLI::App& command) {
  const CLI::Option* name =
      command.add_option("profile", "A built-in name or a YAML file to check and print")->type_name("PROFILE");
  return [name](bool json) {
    if (*name) {
      show(name->as<std::string>(), json);
    } else {
      list(json);
    }
    return 0;
  };
}

}  // namespace rigcheck
