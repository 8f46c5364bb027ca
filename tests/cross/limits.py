"""The tests that cannot pass under an emulator: for each reason, parts of their names."""

ANYWHERE = {
    "it needs this machine's tools": ["valgrinds"],
    "it runs the system's programs": ["no_spool[exec", "relative_preload", "old_habits"],
    "it starts the program in a way of its own": ["running_process"],
    "it names what is x86-64's": ["needs_only_glibc", "versions_that_differ", "comes_before_the_shim_is_named"],
    "the stand-ins for CUDA and PyTorch are not built": ["cuda", "tensor"],
    "notes on its libraries, which are not at their paths here, lengthen the page": ["first_screen"],
    "a sanitizer takes too long to emulate": ["sanitizer"],
    "its timer is faster than an emulated signal": ["vfork_children_stay_out"],
    "emulation is so slow that a loss is called growth": ["same_losses_growth_and_peak"],
}

WITHOUT_A_KERNEL = {
    "qemu-user has no ptrace, and no process that shares memory": ["test_leak_check", "the_scan_finds"],
    "qemu-user has no perf events": ["sampled_stacks"],
    "qemu-user cannot exec": ["children_made_in_every_way", "untraced[children"],
    "qemu-user ignores MADV_WIPEONFORK": ["smallest_stacks"],
    "qemu-user returns from a signal through code in no module": ["edges_of_functions"],
}


def why_not(test, has_kernel):
    reasons = ANYWHERE if has_kernel else ANYWHERE | WITHOUT_A_KERNEL
    return next((reason for reason, parts in reasons.items() if any(part in test for part in parts)), None)
