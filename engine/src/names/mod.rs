//! What a kernel's or a call's name tells.

mod kernels;
mod meanings;

use cpp_demangle::{DemangleOptions, Symbol};
use perfxpert_plugin_api::report::Cause;

pub use self::kernels::{Role, is_barrier};
pub use self::meanings::{Meanings, Settings};

/// A kernel's name without the descriptor suffix that some profilers add.
pub fn without_suffix(recorded: &str) -> &str {
    let name = recorded.trim();
    let suffixes = [" [clone .kd]", " (.kd)", ".kd"].into_iter();
    suffixes.fold(name, |name, suffix| name.trim_end_matches(suffix))
}

/// The name that identifies a kernel everywhere: demangled, with no descriptor suffix.
pub fn readable(recorded: &str) -> String {
    let name = without_suffix(recorded);
    if name.is_empty() {
        return "(unnamed kernel)".into();
    }
    name.starts_with("_Z").then(|| demangle(name)).flatten().unwrap_or_else(|| name.into())
}

fn demangle(name: &str) -> Option<String> {
    /// Back-references let a short symbol expand without bound.
    struct Bounded(String);
    impl std::fmt::Write for Bounded {
        fn write_str(&mut self, text: &str) -> std::fmt::Result {
            self.0.push_str(text);
            if self.0.len() > 1 << 18 { Err(std::fmt::Error) } else { Ok(()) }
        }
    }
    let mut out = Bounded(String::new());
    Symbol::new(name).ok()?.structured_demangle(&mut out, &DemangleOptions::new()).ok()?;
    Some(out.0)
}

/// Whether a kernel comes with PyTorch, the runtime or a ROCm library, so that its user cannot edit it.
pub fn is_supplied(kernel: &str) -> bool {
    let prefixes =
        ["at::", "_ZN2at", "__amd_rocclr_", "Cijk_", "Custom_Cijk_", "rocprim::", "rocrand_impl::"];
    prefixes.iter().any(|prefix| kernel.trim_start_matches("void ").starts_with(prefix))
}

/// A function's own name, without its arguments, whose types may mention anything.
pub(crate) fn function(name: &str) -> &str {
    const ANONYMOUS: &str = "(anonymous namespace)";
    let mut brackets = name.match_indices(['<', '(']).map(|(at, _)| at);
    &name[..brackets.find(|at| !name[*at..].starts_with(ANONYMOUS)).unwrap_or(name.len())]
}

/// The collective operation that a kernel, a call or a framework's label names.
pub fn operation(name: &str) -> Option<&'static str> {
    const WORDS: [(&str, &str); 12] = [
        ("allreduce", "AllReduce"),
        ("crossdevicereduce", "AllReduce"),
        ("allgather", "AllGather"),
        ("reducescatter", "ReduceScatter"),
        ("alltoall", "AllToAll"),
        ("broadcast", "Broadcast"),
        ("bcast", "Broadcast"),
        ("reduce", "Reduce"),
        ("gather", "Gather"),
        ("scatter", "Scatter"),
        ("send", "SendRecv"),
        ("recv", "SendRecv"),
    ];
    let letters = function(name).chars().filter(char::is_ascii_alphabetic);
    let plain = letters.collect::<String>().to_lowercase();
    WORDS.iter().find(|(word, _)| plain.contains(word)).map(|(_, operation)| *operation)
}

/// The group size that a custom all-reduce kernel is specialised for.
pub fn group_size(kernel: &str) -> Option<u64> {
    let (function, arguments) = kernel.split_once('<')?;
    let position = match function {
        _ if function.contains("intra_node_comm::")
            && function.ends_with("ShotAllReduceKernel") =>
        {
            0
        }
        _ if function.contains("cross_device_") => 1,
        _ => return None,
    };
    arguments.split([',', '>']).nth(position)?.trim().trim_end_matches('u').parse().ok()
}

/// What a runtime call does, as far as the analysis cares.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CallKind {
    Launch,
    BlockingCopy,
    AsyncCopy,
    Synchronize,
    Allocate,
    LoadModule,
    BeginCapture,
    EndCapture,
    Other,
}

/// What a call's name says of events and waits, beyond its kind.
#[derive(Clone, Copy)]
pub struct CallTraits {
    pub is_query: bool,
    pub is_about_events: bool,
    pub is_about_the_device: bool,
    pub records_event: bool,
    pub makes_stream_wait: bool,
    /// Freeing memory waits for the GPU, unless it is ordered on a stream.
    pub frees_at_once: bool,
}

impl CallTraits {
    pub fn of(function: &str) -> Self {
        Self {
            is_query: function.ends_with("Query"),
            is_about_events: function.contains("Event"),
            is_about_the_device: function.contains("Device"),
            records_event: function.contains("EventRecord"),
            makes_stream_wait: function.contains("StreamWaitEvent"),
            frees_at_once: function.contains("Free") && !function.contains("Async"),
        }
    }
}

impl CallKind {
    pub fn of(function: &str) -> Self {
        let has = |words: &[&str]| words.iter().any(|word| function.contains(word));
        match () {
            () if has(&["BeginCapture"]) => Self::BeginCapture,
            () if has(&["EndCapture"]) => Self::EndCapture,
            () if has(&["GraphLaunch"]) => Self::Launch,
            () if has(&["Graph", "HostFunc", "Attribute", "Occupancy"]) => Self::Other,
            () if has(&["Launch"]) => Self::Launch,
            () if has(&["Memcpy"]) && has(&["Async"]) || has(&["async_copy"]) => Self::AsyncCopy,
            () if has(&["Memcpy", "hsa_memory_copy"]) => Self::BlockingCopy,
            () if has(&["Synchronize", "signal_wait"]) => Self::Synchronize,
            () if has(&[
                "ModuleLoad",
                "LibraryLoad",
                "__hipRegister",
                "hiprtc",
                "hsa_executable",
            ]) =>
            {
                Self::LoadModule
            }
            () if has(&[
                "Malloc",
                "Alloc",
                "Free",
                "HostRegister",
                "HostUnregister",
                "_allocate",
                "_free",
            ]) =>
            {
                Self::Allocate
            }
            () => Self::Other,
        }
    }

    /// What to blame when the GPU is idle during such a call.
    pub fn cause(self) -> Cause {
        match self {
            Self::Launch => Cause::Launch,
            Self::BlockingCopy => Cause::BlockingCopy,
            Self::Synchronize => Cause::Synchronization,
            Self::Allocate => Cause::Allocation,
            Self::LoadModule => Cause::ModuleLoad,
            Self::AsyncCopy | Self::BeginCapture | Self::EndCapture | Self::Other => {
                Cause::OtherApi
            }
        }
    }
}

/// Whether a counter is a percentage or a mean, which is averaged where counts are summed.
pub fn is_average(counter: &str) -> bool {
    const DERIVED_COUNTS: [&str; 5] =
        ["Wavefronts", "FetchSize", "WriteSize", "MemWrites32B", "MfmaFlops"];
    let is_derived = counter.trim_end_matches("_sum").contains(char::is_lowercase);
    counter.contains("_UTIL")
        || is_derived && !DERIVED_COUNTS.iter().any(|count| counter.starts_with(count))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_lose_their_suffix_and_mangling() {
        assert_eq!(readable("_Z4saxyPfi.kd"), "saxy(float*, int)");
        assert_eq!(readable("k(int) [clone .kd]"), "k(int)");
        assert_eq!(readable("_Znot mangled"), "_Znot mangled");
    }

    #[test]
    fn only_real_collectives_count() {
        assert_eq!(Role::of("ncclDevKernel_Generic(ncclDevComm*)"), Role::Collective);
        assert_eq!(Role::of("void broadcast_kernel<ncclKernelTag>(float*)"), Role::Compute);
        assert_eq!(Role::of("fused_gemm(mscclpp::SmChannelDeviceHandle*)"), Role::Compute);
        assert_eq!(Role::of("__amd_rocclr_copyBuffer"), Role::Copy);
        let custom = "void c10d::intra_node_comm::oneShotAllReduceKernel<8u, true>(int)";
        assert_eq!((operation(custom), group_size(custom)), (Some("AllReduce"), Some(8)));
        for (kernel, expected) in [
            ("ncclSymkDevKernel_AllGather_ST(ncclSymkDevWorkArgs4K)", "AllGather"),
            ("void meta::comms::ddaAllReduceFlatIpc<float, 8, false>(float*)", "AllReduce"),
            ("void dda::common::ddaAllReduceTreeIpc<float, 8, false>(float*)", "AllReduce"),
            ("void allreduce7<half>(half*, mscclpp::SmChannelDeviceHandle*)", "AllReduce"),
            ("void mscclpp::collective::allgatherFullmesh2<true>(void*)", "AllGather"),
        ] {
            assert_eq!((Role::of(kernel), operation(kernel)), (Role::Collective, Some(expected)));
        }
        assert_eq!(operation("_reduce_scatter_base"), Some("ReduceScatter"));
        assert_eq!(operation("ncclDevKernel_Generic(Reduce*)"), None);
    }

    #[test]
    fn building_a_graph_neither_launches_nor_copies() {
        assert_eq!(CallKind::of("hipGraphAddMemcpyNode"), CallKind::Other);
        assert_eq!(CallKind::of("hipGraphLaunch"), CallKind::Launch);
        assert_eq!(CallKind::of("hipLaunchHostFunc"), CallKind::Other);
        assert_eq!(CallKind::of("hipMemcpyWithStream"), CallKind::BlockingCopy);
        assert_eq!(CallKind::of("hipMemcpyHtoDAsync"), CallKind::AsyncCopy);
    }
}
