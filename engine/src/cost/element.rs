//! The types of tensors' elements, in any framework's spelling.

use perfxpert_plugin_api::event::Input;
use perfxpert_plugin_api::report::Precision::{self, Bf16, Fp8, Fp16, Fp32, Fp64, Int8, Unknown};

use crate::tensile;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Element {
    pub name: &'static str,
    pub bytes: f64,
    /// `Unknown` for a type that has no peak of its own.
    pub precision: Precision,
}

const fn element(name: &'static str, bytes: f64, precision: Precision) -> Element {
    Element { name, bytes, precision }
}

/// Each with its other spellings, between commas. One that ends in `*` is a prefix.
const ELEMENTS: [(Element, &str); 14] = [
    (element("bf16", 2.0, Bf16), "bfloat16"),
    (element("fp16", 2.0, Fp16), "half,float16,f16"),
    (element("fp8", 1.0, Fp8), "float8*,f8*"),
    (element("fp64", 8.0, Fp64), "double,float64,f64"),
    (element("fp32", 4.0, Fp32), "float,float32,f32"),
    // FP32 that the matrix units round, and multiply several times as fast.
    (element("tf32", 4.0, Unknown), "xf32"),
    // A recorded element holds two values.
    (element("fp4", 1.0, Unknown), "float4_e2m1fn_x2"),
    (element("int8", 1.0, Int8), "signed char,s8"),
    (element("uint8", 1.0, Int8), "unsigned char,u8"),
    (element("int16", 2.0, Unknown), "short,short int,s16"),
    (element("int32", 4.0, Unknown), "int,s32"),
    (element("int64", 8.0, Unknown), "long,long int,s64"),
    (element("bool", 1.0, Unknown), "pred"),
    (element("complex64", 8.0, Unknown), "complex<float>,c64"),
];

impl Element {
    pub fn named(spelling: &str) -> Option<Self> {
        let spelling = spelling.trim_start_matches("c10::").to_ascii_lowercase();
        let spells = |it: &str| match it.strip_suffix('*') {
            Some(prefix) => spelling.starts_with(prefix),
            None => spelling == it,
        };
        let is_it = |(element, others): &&(Self, &str)| {
            element.name == spelling || others.split(',').any(spells)
        };
        ELEMENTS.iter().find(is_it).map(|(element, _)| *element)
    }

    /// The type of the first floating-point tensor, or else of the first tensor.
    pub fn of_inputs(inputs: &[Input]) -> Option<Self> {
        let tensors = inputs.iter().filter_map(|it| Some((it, Self::named(it.dtype.as_ref()?)?)));
        tensors.min_by_key(|(input, it)| (input.dims.is_empty(), !it.is_float())).map(|it| it.1)
    }

    /// The floating-point type that a kernel's name mentions. A kernel that stores a narrow type
    /// also mentions the wider one that it sums in.
    pub fn of_kernel(name: &str) -> Option<Self> {
        if let Some(tiling) = tensile::decode(name) {
            return Self::named(tiling.dtype.as_str());
        }
        let words = name.split(|letter: char| !letter.is_ascii_alphanumeric());
        let mentioned = words.filter_map(Self::named).filter(|it| it.is_float());
        mentioned.min_by(|a, b| a.bytes.total_cmp(&b.bytes))
    }

    /// The type as a kernel computes it: TF32 for FP32 on matrix units that round it.
    pub fn as_run_by(self, kernel: &str) -> Self {
        let marks = ["tf32", "xf32", "tensorop", "nvjet", "_MX_"];
        let rounds = self.precision == Fp32 && marks.iter().any(|mark| kernel.contains(mark));
        rounds.then(|| Self::named("tf32")).flatten().unwrap_or(self)
    }

    pub(super) fn is_float(self) -> bool {
        self.name.contains('f')
    }
}
