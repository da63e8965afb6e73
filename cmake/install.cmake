# What the packages hold. cmake/package.sh makes them.
include(GNUInstallDirs)
add_custom_command(
  TARGET rigcheck POST_BUILD
  COMMAND rigcheck --man-page > rigcheck.1
  COMMAND rigcheck --bash-completion > rigcheck.bash)
install(TARGETS rigcheck)
install(FILES ${PROJECT_BINARY_DIR}/rigcheck.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${PROJECT_BINARY_DIR}/rigcheck.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME rigcheck)
install(PROGRAMS configs/rigcheck.sbatch DESTINATION ${CMAKE_INSTALL_DATADIR}/rigcheck)
install(FILES README.md LICENSE TYPE DOC)
install(DIRECTORY docs TYPE DOC)
