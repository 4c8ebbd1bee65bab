# Programs that judge the CPU from inside, and exit with success or print what is wrong.

find_program(QEMU qemu-system-arm REQUIRED)

# With ON_QEMU the program is also run on QEMU's STM32F405, which judges the program. That chip has no CCM.
function(add_self_check name)
  cmake_parse_arguments(ARG "ON_QEMU" "" "" ${ARGN})
  add_firmware(check_${name} STACK_IN_SRAM ${name}.c ${ARG_UNPARSED_ARGUMENTS})
  set(program ${FIRMWARE_DIR}/check_${name})
  add_test(NAME firmware.${name} COMMAND beamsim run ${program}.elf)
  add_test(NAME firmware.${name}.no_jit COMMAND beamsim run ${program}.elf --no-jit)
  set(tests firmware.${name} firmware.${name}.no_jit)
  if(ARG_ON_QEMU)
    add_test(NAME firmware.${name}.qemu
             COMMAND ${QEMU} -M netduinoplus2 -nodefaults -display none -semihosting -icount shift=3,sleep=off
                     -global armv7m.init-nsvtor=0x08004000 -device loader,file=${program}.bin,addr=0x08004000)
    list(APPEND tests firmware.${name}.qemu)
  endif()
  set_tests_properties(${tests} PROPERTIES TIMEOUT 60)
endfunction()

set(harness harness.c OPTIONS -mgeneral-regs-only)
foreach(name priorities stacks faults fp_context systick memory mpu reset)
  add_self_check(${name} ON_QEMU ${harness})
endforeach()
add_self_check(sleep ${harness})
add_self_check(debug_and_flags ${harness})
add_self_check(stm32 ${harness})
add_self_check(starved_fifo ${harness})
add_self_check(buses ${harness})
add_self_check(workload ON_QEMU OPTIONS -ffp-contract=off -fno-strict-aliasing)

# For tests/app/test_extension.py.
add_firmware(check_extension extension.c ${harness})
add_firmware(shorted_extension extension.c ${harness} -DSHORT)

# For scripts/bench: each kernel of the workload, for about half a billion instructions.
set(index 0)
foreach(kernel tiles:200000 sprites:200000 palette:200000 mixing:100000 floats:100000 divides:50000)
  string(REPLACE ":" ";" kernel ${kernel})
  list(POP_FRONT kernel name rounds)
  set(options -ffp-contract=off -fno-strict-aliasing -DBENCHMARK=${index} -DBENCHMARK_ROUNDS=${rounds})
  add_firmware(bench_${name} STACK_IN_SRAM workload.c OPTIONS ${options})
  add_firmware(bench_${name}_cached STACK_IN_SRAM workload.c OPTIONS ${options} -DCACHED)
  math(EXPR index "${index} + 1")
endforeach()
