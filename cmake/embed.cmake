# Compiles configs/*.yaml into a target, as builtin_profiles().
function(embed_profiles target)
  file(GLOB files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/configs/*.yaml)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  foreach(file IN LISTS files)
    cmake_path(GET file STEM name)
    file(READ ${file} text)
    string(APPEND entries "BuiltinProfile{\"${name}\", R\"yaml(${text})yaml\"},\n")
  endforeach()
  file(CONFIGURE OUTPUT generated/builtin_profiles.cpp @ONLY CONTENT [[
#include "configs/profile_loader.hpp"
std::span<const rigcheck::BuiltinProfile> rigcheck::builtin_profiles() {
  static constexpr std::array kProfiles{@entries@};
  return kProfiles;
}
]])
  target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated/builtin_profiles.cpp)
endfunction()

# Compiles the HTML pages' template into a target, as page_template().
function(embed_page target)
  set(file ${PROJECT_SOURCE_DIR}/reports/render/page.html)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} text)
  file(CONFIGURE OUTPUT generated/page.cpp @ONLY CONTENT [[
#include <string_view>
namespace rigcheck {
std::string_view page_template() { return R"html(@text@)html"; }
}
]])
  target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated/page.cpp)
endfunction()
