//! What the driver's errors mean for a cell.

use archsweep_launcher::Failure;
use archsweep_model::Status;
use cudarc::driver::sys::{CUresult, CUresult::*};

use crate::driver::Code;

/// What a kernel can do to end its context. Any call after the launch may report these.
const FAULTS: [CUresult; 8] = [
    CUDA_ERROR_ILLEGAL_ADDRESS,
    CUDA_ERROR_ASSERT,
    CUDA_ERROR_HARDWARE_STACK_ERROR,
    CUDA_ERROR_ILLEGAL_INSTRUCTION,
    CUDA_ERROR_MISALIGNED_ADDRESS,
    CUDA_ERROR_INVALID_ADDRESS_SPACE,
    CUDA_ERROR_INVALID_PC,
    CUDA_ERROR_LAUNCH_FAILED,
];
/// `CUDA_ERROR_TENSOR_MEMORY_LEAK`, a fault that is newer than the bindings.
const TENSOR_MEMORY_LEAK: Code = Code(721);

/// Trouble with the machine, for which no cell is to blame.
const MACHINE_ERRORS: [CUresult; 6] = [
    CUDA_ERROR_ECC_UNCORRECTABLE,
    CUDA_ERROR_NVLINK_UNCORRECTABLE,
    CUDA_ERROR_DEINITIALIZED,
    CUDA_ERROR_INVALID_CONTEXT,
    CUDA_ERROR_CONTEXT_IS_DESTROYED,
    CUDA_ERROR_OPERATING_SYSTEM,
];

fn is_fault(code: Code) -> bool {
    code == TENSOR_MEMORY_LEAK || FAULTS.iter().any(|&fault| code.is(fault))
}

/// Whether the context was lost before this call, so that the call's own arguments are not at fault.
fn is_lost(code: Code) -> bool {
    is_fault(code) || MACHINE_ERRORS.iter().any(|&error| code.is(error))
}

/// For a call that nothing in the cell can make fail.
pub(super) fn unexpected(code: Code) -> Failure {
    Failure { status: Status::NotRun, reason: format!("the driver failed: {code}"), spent: true }
}

/// For a call that the driver may refuse because of what the cell asks for.
pub(super) fn refused(code: Code, reason: String) -> Failure {
    if is_lost(code) { unexpected(code) } else { Failure::new(Status::LaunchFailed, reason) }
}

/// For a call made while the cell's kernel is queued.
pub(super) fn running(code: Code) -> Failure {
    let (status, what) = if is_fault(code) {
        (Status::Fault, "the kernel faulted")
    } else if code.is(CUDA_ERROR_LAUNCH_TIMEOUT) {
        (Status::Timeout, "the display's watchdog stopped the kernel")
    } else {
        return unexpected(code);
    };
    Failure { status, reason: format!("{what}: {code}"), spent: true }
}

/// For the launch itself, which reports faults too when `CUDA_LAUNCH_BLOCKING` is set.
pub(super) fn launching(code: Code) -> Failure {
    if is_fault(code) {
        return running(code);
    }
    refused(code, format!("the driver refused the launch: {code}"))
}

/// For loading or linking an image, with what the driver's compiler said.
pub(super) fn loading(code: Code, log: &str) -> Failure {
    let (status, what) = if code.is(CUDA_ERROR_UNSUPPORTED_PTX_VERSION) {
        (Status::Unsupported, "the PTX is newer than the driver")
    } else if code.is(CUDA_ERROR_NO_BINARY_FOR_GPU)
        // PTX for a later GPU has no code of its own.
        || code.is(CUDA_ERROR_INVALID_PTX) && log.contains("specified by .target is higher")
    {
        (Status::Unsupported, "the image has no code for this GPU")
    } else if code.is(CUDA_ERROR_JIT_COMPILER_NOT_FOUND)
        || code.is(CUDA_ERROR_JIT_COMPILATION_DISABLED)
    {
        (Status::NotRun, "the driver cannot compile PTX")
    } else if is_lost(code) {
        return unexpected(code);
    } else if log.contains("Memory allocation failure") {
        (Status::NotRun, "the driver's compiler ran out of memory")
    } else if code.is(CUDA_ERROR_INVALID_PTX)
        // An internal error has no code of its own. Only the compiler and the linker write a log.
        || code.is(CUDA_ERROR_UNKNOWN)
        || !log.trim().is_empty() && !code.is(CUDA_ERROR_OUT_OF_MEMORY)
    {
        (Status::BuildFailed, "the driver's compiler failed")
    } else {
        (Status::LaunchFailed, "the driver refused the image")
    };
    Failure::new(status, format!("{what}: {code}\n{log}").trim_end())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(failure: Failure) -> (Status, bool) {
        (failure.status, failure.spent)
    }

    #[test]
    fn codes_get_their_statuses() {
        assert_eq!(verdict(loading(Code(222), "")), (Status::Unsupported, false));
        assert_eq!(verdict(loading(Code(209), "")), (Status::Unsupported, false));
        assert_eq!(verdict(loading(Code(218), "syntax error")), (Status::BuildFailed, false));
        assert_eq!(verdict(loading(Code(999), "")), (Status::BuildFailed, false));
        assert_eq!(verdict(loading(Code(200), "Internal error")), (Status::BuildFailed, false));
        assert_eq!(verdict(loading(Code(200), "")), (Status::LaunchFailed, false));
        assert_eq!(verdict(launching(Code(701))), (Status::LaunchFailed, false));
        for fault in [700, 710, 715, 716, 719, 721] {
            assert_eq!(verdict(running(Code(fault))), (Status::Fault, true));
        }
    }

    #[test]
    fn a_cell_is_not_blamed_for_what_it_cannot_have_done() {
        assert_eq!(verdict(loading(Code(700), "")), (Status::NotRun, true));
        let starved = loading(Code(218), "ptxas fatal   : Memory allocation failure");
        assert_eq!(verdict(starved), (Status::NotRun, false));
        assert_eq!(verdict(running(Code(214))), (Status::NotRun, true));
        assert_eq!(verdict(running(Code(123_456))), (Status::NotRun, true));
    }

    #[test]
    fn the_compilers_log_is_kept() {
        assert!(loading(Code(218), "line 3; error").reason.ends_with("\nline 3; error"));
    }
}
