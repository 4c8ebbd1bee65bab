# The games report their events on the serial port, which `beamsim run` prints.
function(add_game_tests file)
  foreach(class ${ARGN})
    add_test(NAME games.${class} COMMAND ${PYTHON} -B -m unittest ${file}.${class}
             WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
    set(environment BEAMSIM=$<TARGET_FILE:beamsim> PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/app CMAKE=${CMAKE_COMMAND})
    set_tests_properties(games.${class} PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 300)
  endforeach()
endfunction()

add_game_tests(test_play Platformer Runner Shooter Tiles Arena Lighthouse Template Names)
add_game_tests(test_pictures Rules Mistakes Limits Exports Cards)
add_game_tests(test_random_play RandomPlay)
