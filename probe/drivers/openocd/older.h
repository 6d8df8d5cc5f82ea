/* Tcl for an OpenOCD that has no read_memory and no TPIU objects: 0.10, 0.11 and vendors' forks of them. */
#ifndef ITMTOP_PROBE_DRIVERS_OPENOCD_OLDER_H
#define ITMTOP_PROBE_DRIVERS_OPENOCD_OLDER_H

/*
 * Gives one script the commands of 0.12 that it needs. In 0.10 only a command's twin with the prefix ocd_
 * returns its text, and a target has no DAP object.
 */
#define OLDER_PROLOGUE                                                                                       \
    "if {[exists -command ocd_wp]} {local proc wp {} {ocd_wp}};"                                             \
    "foreach t [target names] {local proc $t {command args} {t} {"                                           \
    "  lassign $args at width n; unset -nocomplain ::itmtop_words;"                                          \
    "  if {$command eq {read_memory}} {"                                                                     \
    "    upcall $t mem2array ::itmtop_words $width $at $n; set words {};"                                    \
    "    loop i 0 $n {lappend words $::itmtop_words($i)}; unset ::itmtop_words; return $words"               \
    "  } elseif {$command eq {write_memory}} {"                                                              \
    "    set ::itmtop_words(0) $n; upcall $t array2mem ::itmtop_words $width $at 1; unset ::itmtop_words"    \
    "  } elseif {$args eq {-dap} && [catch {upcall $t cget -dap}]} {upcall $t cget -chain-position"          \
    "  } else {upcall $t $command {*}$args}"                                                                 \
    "}};"

/*
 * With `target` set, it runs `tpiu config` and sets `refused`. That command also writes the TPIU's registers
 * and runs the target's hook, which the journal could not undo. It needs no prologue, since a timer may run
 * it.
 */
#define OLDER_TPIU_CONFIG(arguments)                                                                         \
    "set current [target current]; targets $target; set kept {};"                                            \
    "set hook [$target cget -event trace-config];"                                                           \
    "if {$hook ne {}} {$target configure -event trace-config {}};"                                           \
    "set refused [catch {"                                                                                   \
    "  foreach at {0xe0040004 0xe0040010 0xe00400f0 0xe0040304} {"                                           \
    "    $target mem2array ::itmtop_kept 32 $at 1; lappend kept $at $::itmtop_kept(0)"                       \
    "  }; tpiu config " arguments "}];"                                                                      \
    "foreach {at value} $kept {set ::itmtop_kept(0) $value; catch {$target array2mem ::itmtop_kept 32 "      \
    "$at 1}};"                                                                                               \
    "if {$hook ne {}} {$target configure -event trace-config $hook};"                                        \
    "unset -nocomplain ::itmtop_kept; targets $current;"

/* As BORROW and GIVE_BACK in openocd.c. The command does not tell the rate that the probe took. */
#define OLDER_BORROW                                                                                         \
    "set ::itmtop_older_loan $target;" OLDER_TPIU_CONFIG(                                                    \
        "internal - uart off $clock $baud") "if {$refused} {set baud 0};"
#define OLDER_GIVE_BACK                                                                                      \
    "if {[info exists ::itmtop_older_loan]} {"                                                               \
    "  set target $::itmtop_older_loan; unset ::itmtop_older_loan;" OLDER_TPIU_CONFIG("disable") "};"

#endif
