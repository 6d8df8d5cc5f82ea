#include "src/saved/snapshot_schemas.h"

#include "src/snapshot/console.h"
#include "src/snapshot/sample_table.h"
#include "src/snapshot/timed_function.h"
#include "src/snapshot/wake_figures.h"

#define LAST_CONTEXT (CONTEXT_COUNT - 1)
#define LAST_EXCEPTION (EXCEPTION_COUNT - 1)

#define SAVED struct figure
SCHEMA(figure, REAL(1, value), UP_TO(2, certainty, FIGURE_ESTIMATE), REAL(3, error));
#undef SAVED

#define SAVED struct duration
SCHEMA(duration, REAL(1, cycles), REAL(2, seconds), UP_TO(3, certainty, FIGURE_ESTIMATE), REAL(4, error));
#undef SAVED

#define SAVED struct spread
SCHEMA(spread, COUNT(1, count), COUNT(2, total_cycles), STRUCT(3, min, duration), STRUCT(4, mean, duration),
       STRUCT(5, p50, duration), STRUCT(6, p99, duration), STRUCT(7, max, duration));
#undef SAVED

#define SAVED struct history
SCHEMA(history, EACH(1, PART_REAL, load, .most = 0), EACH(2, PART_UNSIGNED, mark, .most = 'Z'));
#undef SAVED

#define SAVED struct bins
SCHEMA(bins, UP_TO(1, count, BIN_LIMIT), EACH(2, PART_UNSIGNED, runs, .most = UINT64_MAX),
       EACH(3, PART_STRUCT, edges, .schema = &duration));
#undef SAVED

#define SAVED struct worst_run
SCHEMA(worst_run, STRUCT(1, self, duration), STRUCT(2, wall, duration), COUNT(3, entered), COUNT(4, exited),
       FLAG(5, is_summed));
#undef SAVED

#define SAVED struct worst_case
SCHEMA(worst_case, STRUCT(1, length, duration), COUNT(2, from), COUNT(3, to));
#undef SAVED

#define SAVED struct stand_in
SCHEMA(stand_in, UP_TO(1, context, LAST_CONTEXT), STRUCT(2, time, duration));
#undef SAVED

#define SAVED struct successor
SCHEMA(successor, UP_TO(1, context, LAST_CONTEXT), STRUCT(2, count, figure));
#undef SAVED

#define SAVED struct preemption
SCHEMA(preemption, UP_TO(1, interrupt, LAST_EXCEPTION), UP_TO(2, victim, LAST_CONTEXT),
       STRUCT(3, count, figure));
#undef SAVED

#define SAVED struct culprit
SCHEMA(culprit, COUNT(1, address), UP_TO(2, context, LAST_CONTEXT), COUNT(3, build));
#undef SAVED

#define SAVED struct late_entry
SCHEMA(late_entry, STRUCT(1, late, duration), STRUCT(2, culprit, culprit), COUNT(3, due), COUNT(4, entered),
       REAL(5, seconds), REAL(6, seconds_error), FLAG(7, is_summed));
#undef SAVED

#define SAVED struct late_sum
SCHEMA(late_sum, UP_TO(1, interrupt, LAST_EXCEPTION), STRUCT(2, culprit, culprit), STRUCT(3, count, figure),
       STRUCT(4, total, duration), STRUCT(5, worst, duration));
#undef SAVED

#define SAVED struct interrupt_figures
SCHEMA(interrupt, UP_TO(1, number, LAST_EXCEPTION), COUNT(2, vector.handlers.at[0]), TEXT(3, former_name),
       FLAG(4, has_priority), SIGNED(5, priority), COUNT(6, entries), COUNT(7, measured), COUNT(8, delayed),
       COUNT(9, samples), COUNT(10, depth), STRUCT(11, count, figure), STRUCT(12, rate, figure),
       STRUCT(13, load, figure), COUNT(14, cycles), STRUCT(15, self, spread), STRUCT(16, wall, spread),
       STRUCT(17, period, spread), STRUCT(18, self_bins, bins), STRUCT(19, period_bins, bins),
       EACH(20, PART_STRUCT, worst_runs, .schema = &worst_run), UP_TO(21, worst_run_count, WORST_RUN_LIMIT),
       STRUCT(22, jitter, duration), STRUCT(23, worst, duration), STRUCT(24, history, history),
       STRUCT(29, longest_period, worst_case), FLAG(30, is_monitor), UP_TO(31, timed_by, TIMED_BY_NOTHING),
       COUNT(32, vector.handlers.at[1]), COUNT(33, vector.handlers.at[2]), COUNT(34, vector.handlers.at[3]),
       FLAG(35, vector.is_shared), STRUCT(40, late, spread), STRUCT(41, late_bins, bins),
       STRUCT(42, worst_late, duration), STRUCT(43, late_limit, duration), STRUCT(44, missed_periods, figure),
       EACH(45, PART_STRUCT, latest, .schema = &late_entry), UP_TO(46, latest_count, LATEST_LIMIT));
#undef SAVED

#define SAVED struct task_condition
SCHEMA(condition, FLAG(1, is_read), UP_TO(2, status.state, TASK_STATE_COUNT - 1), COUNT(3, status.flags),
       SIGNED(4, status.priority), SIGNED(5, status.base_priority),
       UP_TO(6, status.wait, WAIT_KIND_COUNT - 1), COUNT(7, status.object), COUNT(8, status.owner),
       COUNT(9, status.stack_size), COUNT(10, status.stack_used),
       UP_TO(11, status.backtrace.count, BACKTRACE_LIMIT),
       UP_TO(12, status.backtrace.end, BACKTRACE_END_COUNT - 1), COUNT(13, status.backtrace.interrupted),
       EACH(14, PART_UNSIGNED, status.backtrace.places, .most = UINT32_MAX), TEXT(15, status.object_name),
       UP_TO(16, owner, LAST_CONTEXT), FLAG(17, is_deadlocked), FLAG(18, is_starved),
       STRUCT(19, last_ran, figure), STRUCT(20, not_run, figure), REAL(21, seen_ago),
       REAL(22, starved_seconds), REAL(23, starved_at), UP_TO(24, starved_by, LAST_CONTEXT));
#undef SAVED

#define SAVED struct task_figures
SCHEMA(task, UP_TO(1, context, LAST_CONTEXT), COUNT(2, id), TEXT(3, name), COUNT(4, cycles),
       COUNT(5, samples), STRUCT(6, load, figure), FLAG(7, has_priority), SIGNED(8, priority),
       STRUCT(9, away, duration), STRUCT(10, switches, figure), STRUCT(11, switch_rate, figure),
       STRUCT(12, slice, spread), STRUCT(13, history, history), FLAG(14, is_idle), FLAG(16, is_async),
       STRUCT(15, mean_away, duration), STRUCT(20, longest_slice, worst_case),
       STRUCT(21, longest_away, worst_case), EACH(22, PART_STRUCT, stand_ins, .schema = &stand_in),
       UP_TO(23, stand_in_count, STAND_IN_LIMIT), EACH(24, PART_STRUCT, successors, .schema = &successor),
       UP_TO(25, successor_count, SUCCESSOR_LIMIT), STRUCT(26, condition, condition));
#undef SAVED

#define SAVED struct sample_count
SCHEMA(sample, COUNT(1, address), UP_TO(2, context, LAST_CONTEXT), COUNT(3, build), COUNT(4, count),
       COUNT(5, weight));
#undef SAVED

#define SAVED struct losses
SCHEMA(losses, COUNT(1, overflows), COUNT(2, probe_overruns), COUNT(3, ring_drops), COUNT(4, ring_bytes),
       COUNT(5, link_gaps), COUNT(6, damage), COUNT(7, halts), COUNT(8, resets), COUNT(9, set_ups),
       COUNT(10, skipped_bytes), COUNT(11, events));
#undef SAVED

#define SAVED struct diagnostic
SCHEMA(diagnostic, TEXT(1, code), TEXT(2, message), UP_TO(3, severity, SEVERITY_WARNING));
#undef SAVED

#define SAVED struct call_figures
SCHEMA(call, COUNT(1, caller), COUNT(2, address), UP_TO(3, context, LAST_CONTEXT), COUNT(4, build),
       COUNT(5, calls), COUNT(6, measured), STRUCT(7, self, duration), STRUCT(8, inclusive, duration),
       STRUCT(9, longest, duration));
#undef SAVED

#define SAVED struct span_figures
SCHEMA(span, TEXT(1, name), STRUCT(2, operations, figure), COUNT(3, measured), STRUCT(4, busy, duration),
       STRUCT(5, share, figure), STRUCT(6, mean, duration), STRUCT(7, longest, duration));
#undef SAVED

#define SAVED struct span_counter
SCHEMA(span_counter, COUNT(1, unit), TEXT(2, name), TEXT(3, whole_name), COUNT(4, amount), COUNT(5, whole),
       UP_TO(6, certainty, FIGURE_ESTIMATE), STRUCT(7, ratio, figure));
#undef SAVED

#define SAVED struct counter_figures
SCHEMA(event_counter, STRUCT(1, count, figure), STRUCT(2, share, figure), STRUCT(3, time_on, figure));
#undef SAVED

#define SAVED struct variable_value
SCHEMA(variable_value, COUNT(1, bits), UP_TO(2, certainty, FIGURE_ESTIMATE), TEXT(3, name));
#undef SAVED

#define SAVED struct variable_figures
SCHEMA(variable, TEXT(1, name), UP_TO(2, form.type, VALUE_TYPE_COUNT - 1), UP_TO(3, form.size, 4),
       FLAG(4, form.is_enum), STRUCT(5, value, variable_value), STRUCT(6, least, variable_value),
       STRUCT(7, most, variable_value), STRUCT(8, writes, figure), STRUCT(9, rate, figure),
       COUNT(10, misfits), EACH(11, PART_REAL, plot, .most = 0), UP_TO(12, plot_count, PLOT_LENGTH),
       COUNT(13, samples), REAL(14, plot_least), REAL(15, plot_most));
#undef SAVED

#define SAVED struct worst_call
SCHEMA(worst_call, STRUCT(1, self, duration), STRUCT(2, wall, duration), COUNT(3, entered), COUNT(4, exited),
       UP_TO(5, context, LAST_CONTEXT));
#undef SAVED

#define SAVED struct timed_function
SCHEMA(timed_function, TEXT(1, name), COUNT(2, address), COUNT(3, build), FLAG(4, is_on), COUNT(5, measured),
       STRUCT(6, count, figure), STRUCT(7, rate, figure), STRUCT(8, self, spread), STRUCT(9, wall, spread),
       STRUCT(10, self_bins, bins), STRUCT(11, wall_bins, bins),
       EACH(12, PART_STRUCT, worst_calls, .schema = &worst_call),
       UP_TO(13, worst_call_count, WORST_CALL_LIMIT), FLAG(14, is_by_etm));
#undef SAVED

#define SAVED struct waker
SCHEMA(waker, UP_TO(1, context, LAST_CONTEXT), STRUCT(2, count, figure));
#undef SAVED

#define SAVED struct worst_wake
SCHEMA(worst_wake, STRUCT(1, delay, duration), COUNT(2, woken), COUNT(3, ran), UP_TO(4, waker, LAST_CONTEXT));
#undef SAVED

#define SAVED struct wake_figures
SCHEMA(task_wakes, UP_TO(1, context, LAST_CONTEXT), FLAG(2, is_on), FLAG(3, is_async),
       STRUCT(4, traced, duration), STRUCT(5, count, figure), STRUCT(6, rate, figure),
       STRUCT(7, polls, figure), STRUCT(8, delay, spread), COUNT(9, missed), STRUCT(10, bins, bins),
       EACH(11, PART_STRUCT, wakers, .schema = &waker), UP_TO(12, waker_count, WAKER_LIMIT),
       EACH(13, PART_STRUCT, worst, .schema = &worst_wake), UP_TO(14, worst_count, WORST_RUN_LIMIT));
#undef SAVED

#define SAVED struct stack_row
SCHEMA(stack_row, COUNT(1, caller), COUNT(2, address), UP_TO(3, context, LAST_CONTEXT), COUNT(4, build),
       UP_TO(5, samples, UINT64_C(1) << 40));
#undef SAVED

#define SAVED struct stack_figures
SCHEMA(stacks, LIST(1, rows, row_count, STACK_ROW_LIMIT, stack_row), COUNT(2, samples), COUNT(3, halts),
       COUNT(4, pause_ns), COUNT(5, most_pause_ns));
#undef SAVED

#define SAVED struct measurements
SCHEMA(measurements, LIST(1, calls, call_count, CALL_PATH_LIMIT, call),
       UP_TO(2, call_counts, FIGURE_ESTIMATE), LIST(3, spans, span_count, SPAN_UNIT_LIMIT, span),
       LIST(4, span_counters, span_counter_count, SPAN_COUNTER_LIMIT, span_counter),
       STRUCT(5, all_idle, duration), STRUCT(6, all_idle_share, figure), FLAG(20, has_counters),
       EACH(21, PART_STRUCT, counters, .schema = &event_counter), STRUCT(22, cycles_per_instruction, figure),
       EACH(23, PART_STRUCT, pmu_overflows, .schema = &figure),
       LIST(24, variables, variable_count, VARIABLE_ROW_LIMIT, variable),
       LIST(25, timed, timed_count, TIMED_ROW_LIMIT, timed_function),
       LIST(26, wakes, wake_count, WAKE_ROW_LIMIT, task_wakes), STRUCT(27, stacks, stacks),
       STRUCT(28, waits, stacks), FLAG(29, without_stacks));
#undef SAVED

#define SAVED struct sample_quality
SCHEMA(sampling, REAL(1, traced), REAL(2, polled), REAL(3, traced_part), REAL(4, step), REAL(5, missing),
       REAL(6, waking), REAL(7, unplaced), STRUCT(8, awake, figure), FLAG(9, is_locked), FLAG(10, is_rough),
       REAL(11, unplaced_asleep), COUNT(12, stopped_weight));
#undef SAVED

#define SAVED struct figures
SCHEMA(figures, FLAG(1, timed), FLAG(2, has_thread), FLAG(3, mixed_clocks), COUNT(4, cycles),
       COUNT(5, thread_cycles), COUNT(6, unknown_cycles), STRUCT(7, length, duration),
       STRUCT(8, stopped_share, figure), STRUCT(9, interrupt_load, figure), STRUCT(10, thread_load, figure),
       STRUCT(11, sleep_load, figure), STRUCT(12, unknown_load, figure), STRUCT(13, timed_runs, figure),
       STRUCT(14, link_use, figure), STRUCT(15, byte_rate, figure), COUNT(16, bytes),
       LIST(17, interrupts, interrupt_count, EXCEPTION_COUNT, interrupt),
       LIST(18, preemptions, preemption_count, (size_t)EXCEPTION_COUNT *CONTEXT_COUNT, preemption),
       LIST(19, tasks, task_count, TASK_LIMIT + 1, task), STRUCT(20, taskless_load, figure),
       STRUCT(21, switches, figure), STRUCT(22, switch_rate, figure),
       LIST(23, samples, sample_rows, (size_t)2 * SAMPLE_ROW_LIMIT, sample), COUNT(24, sample_total),
       COUNT(25, sample_weight), COUNT(26, build), COUNT(27, polled_addresses), COUNT(28, polled_contexts),
       EACH(29, PART_UNSIGNED, packets, .most = UINT64_MAX),
       EACH(30, PART_UNSIGNED, packet_bytes, .most = UINT64_MAX), COUNT(31, late_timestamps),
       COUNT(32, sample_gaps), COUNT(33, odd_sample_gaps), STRUCT(34, losses, losses),
       LIST(35, diagnostics, diagnostic_count, DIAGNOSTIC_LIMIT, diagnostic),
       STRUCT(36, measurements, measurements), STRUCT(37, cpu_load, figure), STRUCT(38, sampling, sampling),
       REAL(39, length_error), FLAG(40, clock_may_stop), REAL(41, host_clock_hz), REAL(42, clock_error),
       UP_TO(50, monitored, MONITORED_WHOLLY), REAL(51, unmonitored_share), COUNT(52, traced_cycles),
       FLAG(53, has_turns),
       LIST(56, late_sums, late_sum_count, (size_t)EXCEPTION_COUNT *CULPRIT_LIMIT, late_sum));
#undef SAVED

#define SAVED struct history_mark
SCHEMA(mark, UP_TO(1, kind, MARK_KIND_COUNT - 1), REAL(2, seconds), COUNT(3, clock_hz));
#undef SAVED

#define SAVED struct firing
SCHEMA(firing, COUNT(1, count), UP_TO(2, cause, FIRING_PERIOD), UP_TO(3, interrupt, LAST_EXCEPTION),
       COUNT(4, entered), COUNT(5, until), STRUCT(6, length, duration), FLAG(7, is_summed), FLAG(8, is_rough),
       UP_TO(12, culprit, LAST_CONTEXT));
#undef SAVED

#define SAVED struct fault_reading
SCHEMA(fault_reading, UP_TO(1, exception, LAST_EXCEPTION), COUNT(2, flags), COUNT(3, cfsr), COUNT(4, hfsr),
       COUNT(5, mmfar), COUNT(6, bfar), COUNT(7, task), UP_TO(8, proof, FRAME_PROOF_COUNT - 1),
       COUNT(9, frame_address), EACH(10, PART_UNSIGNED, stacked, .most = UINT32_MAX),
       UP_TO(11, backtrace.count, BACKTRACE_LIMIT), UP_TO(12, backtrace.end, BACKTRACE_END_COUNT - 1),
       COUNT(13, backtrace.interrupted), EACH(14, PART_UNSIGNED, backtrace.places, .most = UINT32_MAX));
#undef SAVED

#define SAVED struct fault_sample
SCHEMA(fault_sample, COUNT(1, address), UP_TO(2, context, LAST_CONTEXT));
#undef SAVED

#define SAVED struct fault
SCHEMA(fault, COUNT(1, number), FLAG(2, is_traced), COUNT(3, cycle), REAL(4, seconds), COUNT(5, build),
       UP_TO(6, task, LAST_CONTEXT), UP_TO(7, interrupt, LAST_EXCEPTION),
       UP_TO(8, outcome, OUTCOME_COUNT - 1), STRUCT(9, reading, fault_reading),
       UP_TO(10, sample_count, FAULT_SAMPLE_LIMIT), EACH(11, PART_STRUCT, samples, .schema = &fault_sample),
       TEXT(12, console), FLAG(13, is_timed), UP_TO(14, instruction_count, FAULT_INSTRUCTION_LIMIT),
       EACH(15, PART_UNSIGNED, instructions, .most = UINT32_MAX));
#undef SAVED

#define SAVED struct heap_figures
SCHEMA(heap, COUNT(1, status.index), COUNT(2, status.flags), COUNT(3, status.size), COUNT(4, status.free),
       COUNT(5, status.least_free), TEXT(6, status.name), COUNT(7, least_seen), FLAG(8, is_judged),
       STRUCT(9, leak, figure), REAL(10, leak_seconds), EACH(11, PART_UNSIGNED, history, .most = UINT32_MAX),
       UP_TO(12, history_count, HEAP_HISTORY_LENGTH), REAL(13, history_seconds));
#undef SAVED

#define SAVED struct deadlock_link
SCHEMA(deadlock_link, UP_TO(1, task, LAST_CONTEXT), COUNT(2, object), TEXT(3, object_name));
#undef SAVED

#define SAVED struct deadlock
SCHEMA(deadlock, REAL(1, seconds), FLAG(2, has_ended), UP_TO(3, length, TASK_LIMIT),
       EACH(4, PART_STRUCT, links, .schema = &deadlock_link));
#undef SAVED

#define SAVED struct inversion
SCHEMA(inversion, UP_TO(1, waiter, LAST_CONTEXT), UP_TO(2, holder, LAST_CONTEXT),
       UP_TO(3, runner, LAST_CONTEXT), COUNT(4, object), TEXT(5, object_name), FLAG(6, is_inherited),
       FLAG(7, is_unbounded), COUNT(8, readings), REAL(9, seconds), REAL(10, seen_seconds),
       STRUCT(11, longest, duration), COUNT(12, from), COUNT(13, to), FLAG(14, is_frequent));
#undef SAVED

#define SAVED struct kernel_figures
SCHEMA(kernel, FLAG(1, has_states), FLAG(2, has_open_waits), FLAG(3, has_main_stack),
       COUNT(4, main_stack_size), COUNT(5, main_stack_used), LIST(6, heaps, heap_count, HEAP_LIMIT, heap),
       LIST(7, deadlocks, deadlock_count, DEADLOCK_LIMIT, deadlock),
       LIST(8, inversions, inversion_count, INVERSION_LIMIT, inversion));
#undef SAVED

#define SAVED struct traced_step
SCHEMA(traced_step, COUNT(1, address), COUNT(2, value), UP_TO(3, kind, TRACED_GAP), COUNT(4, traits));
#undef SAVED

#define SAVED struct traced_steps
SCHEMA(traced_steps, LIST(1, steps, count, TRACED_STEP_LIMIT, traced_step), COUNT(2, build));
#undef SAVED

#define SAVED struct snapshot
SCHEMA(snapshot, TEXT(1, source), TEXT(2, chip), COUNT(3, build), COUNT(4, windows),
       STRUCT(5, interval, duration), STRUCT(6, elapsed, duration), STRUCT(7, history, history),
       STRUCT(60, interrupt_history, history), REAL(61, total_from),
       LIST(8, marks, mark_count, MARK_LIMIT, mark), STRUCT(9, window, figures), STRUCT(10, total, figures),
       STRUCT(11, firing, firing), FLAG(12, saved_as_window),
       LIST(13, faults, fault_count, FAULT_LIMIT, fault), STRUCT(14, kernel, kernel),
       STRUCT(15, instructions, traced_steps), STRUCT(16, slowest_call, traced_steps));
#undef SAVED

#define SAVED struct timeline_chunk
SCHEMA(chunk, COUNT(1, range.from), COUNT(2, range.to), COUNT(3, epoch.clock_hz), COUNT(4, epoch.cycle),
       REAL(5, epoch.seconds), COUNT(6, build), UP_TO(7, opening, CHUNK_STEPS));
#undef SAVED

#define SAVED struct console_line
SCHEMA(console_line, COUNT(1, time), REAL(2, seconds), COUNT(3, serial), COUNT(4, port), FLAG(5, broken),
       TEXT(6, text), REAL(7, host_seconds));
#undef SAVED

const struct schema *const snapshot_schema = &snapshot;
const struct schema *const chunk_schema = &chunk;
const struct schema *const console_line_schema = &console_line;
