#!/bin/bash
# Real pyOCD accepts the virtual probes and chips. PYOCD_PYTHON names a Python that has it.
# shellcheck source=tests/board/peer.sh
source "$(dirname "$0")/peer.sh"

DBG_SLEEP_AND_TRACE_IOEN=0xe0042004=0x21
TRACECONFIG_SERIAL=0x4000055c=0x10000
SWO_PIN_AS_OUTPUT=0x50000a00=1

# through KIND BAUD
through() {
    start_for_pyocd "$1"
    run_peer 410fc241 env "$preload" "$PYTHON" "$PEERS/by_pyocd.py" cortex_m 0x08000000 16000000 "$2" $DBG_SLEEP_AND_TRACE_IOEN
    (($2 == 0)) || expect_peers_trace
    expect_no_harm
}

# pyOCD refuses the firmware of stlink-v2-j13.
slow_test_stlink_v2() { through stlink-v2 2000000; }
test_stlink_v2_1() { through stlink-v2-1 2000000; }
test_cmsis_dap() { through cmsis-dap 8000000; }
slow_test_cmsis_dap_polled() { through cmsis-dap-polled 4000000; }
slow_test_cmsis_dap_both() { through cmsis-dap-both 4000000; }
slow_test_cmsis_dap_hid() { through cmsis-dap-hid 2000000; }
test_cmsis_dap_hid_fast() { through cmsis-dap-hid-fast 4000000; }
test_cmsis_dap_no_swo() { through cmsis-dap-no-swo 0; }
# pyOCD captures only NRZ, and only by CMSIS-DAP's own commands.
slow_test_cmsis_dap_manchester() { through cmsis-dap-manchester 0; }
slow_test_orbtrace() { through orbtrace 0; }

test_stlink_v3_on_an_nrf52840() {
    start_for_pyocd stlink-v3 --chip nrf52840
    run_peer 410fc241 env "$preload" "$PYTHON" "$PEERS/by_pyocd.py" nrf52840 0x08000000 32000000 8000000 \
        $TRACECONFIG_SERIAL $SWO_PIN_AS_OUTPUT
    expect_peers_trace
    expect_no_harm
}

# It has no SWO.
slow_test_rp2350() {
    start_for_pyocd cmsis-dap --chip rp2350
    run_peer 410fd214 env "$preload" "$PYTHON" "$PEERS/by_pyocd.py" rp2350 0x08000000 0 0
    expect_no_harm
}

# The recipe in docs/debuggers.md. A client that resets its connection would end the trace server.
test_its_trace_server_serves_one_run_after_another() {
    need_program gdb-multiarch
    start_for_pyocd stlink-v3
    run 0 setup --print gdb --chip STM32F4 --clock 16M --baud 2M "$FIRMWARE"
    mv out trace.gdb
    env "$preload" "$PYTHON" -m pyocd gdbserver -t cortex_m -O connect_mode=attach -O enable_swv=true -O swv_system_clock=16000000 \
        -O swv_clock=2000000 --no-config -p 0 -T 0 -O swv_raw_port=0 >pyocd.log 2>&1 &
    at_exit "kill -KILL $!"
    eventually expect_match pyocd.log 'Listening on port'
    gdb-multiarch -nx -batch -iex 'set debuginfod enabled off' -ex 'set remotetimeout 600' \
        -ex "target extended-remote 127.0.0.1:$(port_of Listening)" -x trace.gdb -ex continue \
        "$FIRMWARE" >gdb.log 2>&1 &
    at_exit "kill -KILL $!"
    await_trace 5000
    for _ in 1 2 3; do
        run 0 report --json --duration 200ms -i "tcp:127.0.0.1:$(port_of 'SWV raw')" --clock 16M --baud 2M --tasks dwt:3 "$FIRMWARE"
        expect_json '[any(.interrupts[]; .name == "TIM2_IRQHandler"), .context_switches > 0]' '[true,true]'
    done
    expect_no_violations
}

run_tests "$@"
