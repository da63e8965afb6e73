#pragma once

#include <dlfcn.h>

#include <string>

#include "common/errors.hpp"

namespace rigcheck {

// A shared library opened at run time. It stays loaded, because GPU drivers leave threads running in their code.
class Library {
 public:
  explicit Library(std::string name) : name_(std::move(name)), handle_(dlopen(name_.c_str(), RTLD_NOW)) {}

  explicit operator bool() const { return handle_ != nullptr; }

  // Null if the library lacks it.
  template <class Function>
  [[nodiscard]] Function* find(const char* symbol) const {
    return handle_ == nullptr ? nullptr : reinterpret_cast<Function*>(dlsym(handle_, symbol));
  }

  template <class Function>
  [[nodiscard]] Function* require(const char* symbol) const {
    if (auto* function = find<Function>(symbol)) {
      return function;
    }
    throw Obstacle(name_ + " is too old: it lacks " + symbol + "; update it");
  }

 private:
  std::string name_;
  void* handle_;
};

// Declares a member that holds a function of the member `library`, with the type that its header gives it.
#define RIGCHECK_IMPORT(symbol, name) \
  decltype(&::symbol) name = library.require<decltype(::symbol)>(#symbol)  // NOLINT(*-macro-parentheses)

}  // namespace rigcheck
