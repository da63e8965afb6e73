#pragma once

#include <set>
#include <string>

#include "configs/profile.hpp"
#include "stress/cpu/instructions/sandbox.hpp"

namespace rigcheck::instructions {

// The forms that this processor runs, and the choice of them for each program.
class Repertoire {
 public:
  // It finds out which extensions there are by trying them.
  Repertoire(Sandbox& sandbox, Isa cap, const std::function<void()>& pause);

  struct Choice {
    std::vector<const Form*> forms;
    ProgramStyle style;
  };
  // Most programs survey all the units at once. The others are hot: a few forms of one unit, over and over.
  [[nodiscard]] Choice choose(std::uint64_t program) const;

  // Leaves out all forms of its mnemonic in its extension from now on.
  void withdraw(const Form& form) { withdrawn_.emplace(form.mnemonic, form.extension); }

  [[nodiscard]] const std::vector<Form>& forms() const { return forms_; }
  // Those that /proc/cpuinfo lists, and that are illegal all the same.
  [[nodiscard]] const std::set<std::string>& false_extensions() const { return false_extensions_; }

 private:
  using Group = std::vector<const Form*>;  // the forms of one mnemonic in one unit

  std::vector<Form> forms_;
  std::set<std::string> false_extensions_;
  std::array<std::vector<Group>, names(Unit{}).size()> units_;
  std::vector<Unit> tickets_;  // each unit as often as its weight
  std::set<std::pair<ZydisMnemonic, ZydisISASet>> withdrawn_;
};

}  // namespace rigcheck::instructions
