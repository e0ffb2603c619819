//! What the indices in a capture's events stand for.

use perfxpert_plugin_api::report::Category;
use rayon::prelude::*;

use super::events::{ApiCallKey, Event, KernelLaunchKey, LaunchConfig, Tables};
use super::operators::Vocabulary;
use crate::names::{CallKind, CallTraits, Meanings, Role};
use crate::{categories, names};

pub struct Catalog {
    /// The range that the configuration names as the step.
    pub step_range: Option<String>,
    pub names: Vec<String>,
    pub launch_keys: Vec<KernelLaunchKey>,
    pub configs: Vec<LaunchConfig>,
    pub call_keys: Vec<ApiCallKey>,
    /// Distinct readable kernel names, sorted, so that indices do not depend on the order of reading.
    pub kernels: Vec<String>,
    pub roles: Vec<Role>,
    /// What each kernel does, by its name alone.
    pub categories: Vec<Category>,
    pub vocabulary: Vocabulary,
    pub meanings: Meanings,
    /// Each key's kernel.
    kernel_of_key: Vec<u32>,
    /// The GPU, if there is just one.
    only_gpu: Option<u64>,
    kinds: Vec<CallKind>,
    traits: Vec<CallTraits>,
}

impl Catalog {
    pub fn new(tables: Tables) -> Self {
        let (names, launch_keys, call_keys) = (
            tables.names.into_values(),
            tables.launch_keys.into_values(),
            tables.call_keys.into_values(),
        );
        let meanings = Meanings::new(tables.meanings);
        let configs = tables.configs.into_values();
        let first_gpu = configs.first().map(|config| config.gpu);
        let mut recorded: Vec<u32> = launch_keys.iter().map(|key| key.name).collect();
        recorded.sort_unstable();
        recorded.dedup();
        let readable = |&name: &u32| (names::readable(&names[name as usize]), name);
        let mut readable: Vec<_> = recorded.par_iter().map(readable).collect();
        readable.par_sort_unstable();
        let mut kernels: Vec<String> = Vec::new();
        let mut kernel_of_name = vec![0; names.len()];
        for (kernel, name) in readable {
            if kernels.last() != Some(&kernel) {
                kernels.push(kernel);
            }
            kernel_of_name[name as usize] = kernels.len() as u32 - 1;
        }
        let roles: Vec<_> = kernels.par_iter().map(|kernel| meanings.role(kernel)).collect();
        let category =
            |(kernel, role): (&String, &Role)| categories::of_kernel_in_role(kernel, *role);
        Self {
            categories: kernels.par_iter().zip(&roles).map(category).collect(),
            vocabulary: Vocabulary::new(
                &names,
                tables.operator_keys.into_values(),
                tables.lanes.into_values(),
            ),
            step_range: tables.step_range,
            roles,
            kernel_of_key: launch_keys
                .iter()
                .map(|key| kernel_of_name[key.name as usize])
                .collect(),
            only_gpu: first_gpu.filter(|gpu| configs.iter().all(|config| config.gpu == *gpu)),
            kinds: call_keys
                .iter()
                .map(|caller| meanings.call_kind(&names[caller.name as usize]))
                .collect(),
            traits: call_keys.iter().map(|key| CallTraits::of(&names[key.name as usize])).collect(),
            names,
            launch_keys,
            configs,
            call_keys,
            kernels,
            meanings,
        }
    }

    pub fn config(&self, dispatch: &Event) -> &LaunchConfig {
        self.config_at(dispatch.key)
    }

    pub fn config_at(&self, key: u32) -> &LaunchConfig {
        &self.configs[self.config_index(key)]
    }

    pub fn config_index(&self, key: u32) -> usize {
        self.launch_keys[key as usize].config as usize
    }

    pub fn gpu(&self, dispatch: &Event) -> u64 {
        self.only_gpu.unwrap_or_else(|| self.config(dispatch).gpu)
    }

    /// An index into `kernels`.
    pub fn kernel(&self, dispatch: &Event) -> usize {
        self.kernel_at(dispatch.key)
    }

    pub fn kernel_at(&self, key: u32) -> usize {
        self.kernel_of_key[key as usize] as usize
    }

    pub fn role(&self, dispatch: &Event) -> Role {
        self.roles[self.kernel(dispatch)]
    }

    /// The mangled name of a dispatch's kernel, if the capture has it.
    pub fn symbol(&self, dispatch: &Event) -> Option<&str> {
        let key = self.launch_keys[dispatch.key as usize];
        let recorded = key.symbol.into_iter().chain([key.name]);
        let mut recorded = recorded.map(|name| names::without_suffix(&self.names[name as usize]));
        recorded.find(|name| name.starts_with("_Z"))
    }

    /// One GPU's part of the sorted dispatches.
    pub fn on_gpu<'a>(&self, dispatches: &'a [Event], gpu: u64) -> &'a [Event] {
        let first = dispatches.partition_point(|it| self.gpu(it) < gpu);
        &dispatches[first..dispatches.partition_point(|it| self.gpu(it) <= gpu)]
    }

    pub fn call_key(&self, call: &Event) -> &ApiCallKey {
        &self.call_keys[call.key as usize]
    }

    pub fn function(&self, call: &Event) -> &str {
        &self.names[self.call_key(call).name as usize]
    }

    pub fn kind(&self, call: &Event) -> CallKind {
        self.kinds[call.key as usize]
    }

    pub fn traits(&self, call: &Event) -> CallTraits {
        self.traits[call.key as usize]
    }
}
