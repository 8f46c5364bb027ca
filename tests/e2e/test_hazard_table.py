"""The known ways in which preloaded tracers break programs or mislead, each with the tests that guard against it."""

import re

from support.tracing import ROOT

# A test is named by its file and the start of its name.
HAZARDS = {
    # Start-up and the loader
    "Calls before the hooks are ready": ["hazards_inside: calls_before_the_shims_constructor"],
    "An allocator that calls a hook under its own lock": [
        "harmlessness: an_allocator_ahead_of_the_shim",
        "hazards_inside: an_allocator_that_is_linked_or_built_in",
        "memory: new_and_delete_count_once",
    ],
    "Thread-locals that allocate": [
        "harmlessness: the_shim_needs_only_glibc",
        "hazards_inside: thread_locals_of_modules",
    ],
    "Too much of a small stack": ["hazards_inside: the_smallest_stacks", "harmlessness: small_short_lived"],
    "dlopen that searches from the wrong caller": ["harmlessness: plugins_throw_load_by_runpath"],
    "RTLD_NEXT from the wrong caller, and a lost dlerror": ["hazards_inside: lookups_probes_and_other_wrappers"],
    "A real function that is missing, local or of the wrong version": [
        "hazards_inside: lookups_probes_and_other_wrappers",
        "hazards_inside: only_known_hooks_have_versions",
        "harmlessness: a_plugin_keeps_its_own_operator_new",
        "cuda: two_runtimes_at_once",
        "io: libaio_and_liburing_are_followed",
    ],
    "Plugins that bind past the hooks": ["hazards_inside: blocks_may_cross_to_a_deep_bound_plugin"],
    "A static CUDA runtime": [
        "gpu: a_model_is_reported_to_the_nanosecond",
        "gpu: nested_records_and_wrapping_ids",
        "gpu: without_cupti_the_program_runs_on",
        "cuda: a_static_runtime_is_unharmed",
    ],
    "An empty capture that passes for a quiet program": [
        "hazards_between: the_launcher_says_beforehand",
        "hazards_between: the_launcher_tells_of_a_static_program",
        "privacy: the_shim_is_inert",
        "io: reads_that_pass_no_hook",
    ],
    "A clash with another runtime or preload": [
        "harmlessness: the_shim_needs_only_glibc",
        "hazards_inside: lookups_probes_and_other_wrappers",
        "hazards_inside: a_program_built_with_a_sanitizer",
        "hazards_between: the_launcher_keeps_other_preloads",
    ],
    # Stacks and names
    "A second unwinder that takes over exceptions": [
        "harmlessness: the_shim_needs_only_glibc",
        "hazards_inside: exceptions_pass",
    ],
    "Deadlock with the loader": ["hazards_between: many_at_once"],
    "Deadlock with a JIT's unwind tables": ["hazards_inside: a_stack_stops_at_generated_code"],
    "Probes of memory that take descriptors or fault": ["hazards_inside: walks_keep_off_guard_pages"],
    "Patched return addresses": ["hazards_inside: exceptions_pass"],
    "Addresses and thread handles that are reused": [
        "harmlessness: plugins_throw_load_by_runpath",
        "harmlessness: small_short_lived",
    ],
    "Names that look right and are not": [
        "hazards_inside: frames_at_the_edges_of_functions",
        "symbols: a_different_build_at_the_same_path",
        "symbols: stripped_code_is_an_offset",
        "symbols: record_and_pack_keep_names",
    ],
    # The heap
    "A release that is recorded after its reuse": [
        "memory: blocks_that_change_threads",
        "memory: every_c_allocator_function",
        "hazards_inside: descriptors_and_mappings_that_change_threads",
        "gpu: a_free_that_fails_frees_nothing",
    ],
    "Memory that never passes malloc": [
        "memory: a_built_in_allocator_is_named",
        "memory: new_and_delete_count_once",
        "hazards_inside: memory_that_goes_round_malloc",
    ],
    "The rarer allocation functions": [
        "memory: every_c_allocator_function",
        "memory: sized_frees",
        "hazards_inside: an_aligned_sized_free",
    ],
    "A clean program that is said to leak": [
        "processes: an_orderly_ending",
        "processes: a_killed_process",
        "memory: only_steady_growth",
        "other_peoples_programs: output_and_status",
    ],
    # Files
    "Other symbols for the same call": ["files: every_descriptor_call", "hazards_inside: fortified_calls_still_abort"],
    "stdio's own reads": ["files: every_stdio_route"],
    "Reads with no call": ["mapped_files: only_a_populating_call", "io: fios_own_io_uring"],
    "Optional arguments that are dropped": ["hazards_inside: optional_arguments_arrive"],
    "Bytes that go to the wrong file": [
        "files: every_descriptor_call",
        "files: an_inherited_descriptor",
        "hazards_inside: optional_arguments_arrive",
        "io: memory_the_kernel_and_pipes",
    ],
    "A changed errno": ["hazards_inside: errno_short_transfers", "hazards_inside: errno_signals_descriptors"],
    # The capture's own files
    "A descriptor that the program takes away": [
        "harmlessness: a_daemon_may_take_every_descriptor",
        "harmlessness: bash_may_redirect",
        "hazards_between: closed_standard_streams",
        "hazards_between: the_shims_descriptors_seem_closed",
    ],
    "Output that is misplaced or overwritten": [
        "hazards_between: children_with_one_pid",
        "privacy: what_is_planted",
    ],
    "Output that fills up": ["output_failures: a_full_disk", "output_failures: a_limit_on_the_size_of_files"],
    # Processes, threads and signals
    "What a fork inherits": ["processes: children_made_in_every_way", "hazards_between: fork_beside_busy_threads"],
    "A vfork child in its parent's memory": [
        "harmlessness: vfork_children_stay_out",
        "processes: what_a_shells_vfork_children",
        "other_peoples_programs: python_subprocesses",
    ],
    "What an exec discards": [
        "processes: children_made_in_every_way",
        "processes: a_child_without_the_shim",
        "hazards_between: children_may_be_chosen",
    ],
    "An end with no clean-up": ["processes: an_orderly_ending", "sudden_ends: an_end_at_any_moment"],
    "Signals and statuses that the tracer takes": [
        "hazards_between: a_signal_reaches_the_thread",
        "hazards_between: a_crash_dumps_the_programs_core",
        "command_line: record_passes_a_signal_on",
    ],
    "A handler in the middle of a record": [
        "harmlessness: every_call_of_a_signal_handler",
        "harmlessness: recording_goes_on_after_a_handler_jumps",
    ],
    "Cancellation inside the tracer": ["hazards_between: no_cancellation_point"],
    "An extra thread": [
        "harmlessness: a_daemon_may_take_every_descriptor",
        "cpu: the_program_notices_nothing",
        "hazards_between: the_process_ends_with_its_last_thread",
        "hazards_between: a_cuda_process_ends",
    ],
    "Threads that queue for the tracer": ["hazards_between: many_at_once", "output_failures: slow_output"],
}


def test_every_hazard_has_tests_that_exist():
    def exists(test):
        file, start = test.split(": ")
        return re.search(f"^def test_{start}", (ROOT / f"tests/e2e/test_{file}.py").read_text(), re.MULTILINE)

    assert [test for tests in HAZARDS.values() for test in tests if not exists(test)] == []
