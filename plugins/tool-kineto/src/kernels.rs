//! Kernels, held until the file ends: what their grid means, and which collective they ran, can
//! depend on anything else in it.

use perfxpert_plugin_api::event::{Collective, Dispatch, Name};
use perfxpert_plugin_api::{Result, Sink, new};
use perfxpert_support::input::launch::{GridUnit, Shape};
use rustc_hash::FxHashMap;

use crate::event::Event;

const WORKGROUP_LIMIT: u64 = 1024;

/// A [`Dispatch`] at under half the size.
struct Kernel {
    shard: u64,
    name: Name,
    gpu: u64,
    start_ns: Option<u64>,
    end_ns: Option<u64>,
    queue: Option<u64>,
    correlation: Option<u64>,
    shape: Shape,
}

#[derive(Default)]
pub struct Kernels {
    kernels: Vec<Kernel>,
    /// By shard and correlation.
    launches: FxHashMap<(u64, u64), GridUnit>,
    /// By shard and operator.
    collectives: FxHashMap<(u64, u64), Collective>,
    /// The shard, operator and start of each RCCL kernel that does not describe itself.
    undescribed: Vec<(u64, u64, Option<u64>)>,
}

impl Kernels {
    pub fn add_kernel(
        &mut self,
        shard: u64,
        gpu: u64,
        name: Name,
        event: &Event,
        sink: &mut Sink<'_>,
    ) -> Result<()> {
        let (arguments, start_ns) = (&event.arguments, event.start_ns);
        if let Some(mut collective) = arguments.collective() {
            collective.kernel_start_ns = start_ns;
            sink.fact(shard, collective)?;
        } else if ["nccl", "rccl", "msccl"].iter().any(|library| {
            event.name.strip_prefix("void ").unwrap_or(&event.name).starts_with(library)
        }) {
            self.undescribed.extend(arguments.operator.map(|operator| (shard, operator, start_ns)));
        }
        self.kernels.push(Kernel {
            shard,
            name,
            gpu,
            start_ns,
            end_ns: event.end_ns(),
            queue: arguments.stream.or(event.tid),
            correlation: arguments.correlation,
            shape: arguments.shape,
        });
        Ok(())
    }

    pub fn add_call(&mut self, shard: u64, event: &Event) {
        if let Some(id) = event.arguments.correlation.filter(|_| event.name.contains("Launch")) {
            self.launches.insert((shard, id), GridUnit::of(&event.name));
        }
    }

    pub fn add_operator(&mut self, shard: u64, event: &Event) {
        if let Some(id) = event.arguments.operator
            && let Some(collective) = event.arguments.collective()
        {
            self.collectives.insert((shard, id), collective);
        }
    }

    /// `from_packets` if the tracer saw dispatches, as rocprofiler-sdk does, and not only calls.
    pub fn send(self, from_packets: bool, sink: &mut Sink<'_>) -> Result<()> {
        for (shard, operator, start_ns) in self.undescribed {
            if let Some(mut collective) = self.collectives.get(&(shard, operator)).cloned() {
                collective.kernel_start_ns = start_ns;
                sink.fact(shard, collective)?;
            }
        }
        // Releases differ in what they write for packets, and do not say, so the values must show it.
        let shapes = || self.kernels.iter().map(|kernel| kernel.shape);
        let threads = |shape: Shape| shape.block.into_iter().fold(1, u64::saturating_mul);
        let swapped = from_packets && shapes().any(|shape| threads(shape) > WORKGROUP_LIMIT);
        let unit_of_call =
            |kernel: &Kernel| self.launches.get(&(kernel.shard, kernel.correlation?)).copied();
        let mut in_doubt =
            self.kernels.iter().filter(|it| unit_of_call(it) != Some(GridUnit::WorkItems));
        let in_blocks = from_packets && in_doubt.any(|kernel| kernel.shape.must_count_blocks());
        for kernel in &self.kernels {
            let &Kernel { shard, name, gpu, start_ns, end_ns, queue, correlation, shape } = kernel;
            let (shape, unit) = match unit_of_call(kernel) {
                _ if swapped => {
                    (Shape { grid: shape.block, block: shape.grid }, Some(GridUnit::WorkItems))
                }
                // A call that counts work-items does so under either backend.
                unit if unit == Some(GridUnit::WorkItems) || !from_packets => (shape, unit),
                _ => (shape, in_blocks.then_some(GridUnit::Blocks)),
            };
            let mut dispatch =
                new!(Dispatch { shard, name, gpu, start_ns, end_ns, queue, correlation });
            shape.apply(unit, &mut dispatch);
            sink.record(dispatch)?;
        }
        Ok(())
    }
}
