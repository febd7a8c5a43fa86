file(GLOB scripts CONFIGURE_DEPENDS test_*.py)
foreach(script IN LISTS scripts)
  cmake_path(GET script STEM module)
  string(REPLACE test_ cluster_ name ${module})
  add_test(NAME ${name} COMMAND /usr/bin/python3 -B -m unittest --verbose ${module}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT TROUPE_BUILD=${CMAKE_BINARY_DIR} LABELS cluster TIMEOUT 900)
endforeach()

# The longest start first, so that the others run beside them.
set_tests_properties(cluster_crashes PROPERTIES COST 100)
set_tests_properties(cluster_storm cluster_catching_up cluster_certificates cluster_growth PROPERTIES COST 50)
