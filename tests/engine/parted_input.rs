//! Products that each read a part of one tensor, as RWKV's do.

use fastrand::Rng;
use ggml_wgpu::graph::Format;
use ggml_wgpu::graph::format::F32;

use crate::builder::{Builder, Leaf, format};

#[derive(Clone, Debug)]
pub struct PartedInput {
    pub width: u64,
    pub tokens: u64,
    pub format: &'static Format,
    /// Where each product's part starts, in values.
    pub starts: [u64; 4],
}

impl PartedInput {
    pub fn rwkv_32b(tokens: u64) -> Self {
        Self { width: 5120, tokens, format: format("q4_K"), starts: [1, 2, 3, 0].map(|part| part * 5120 * tokens) }
    }

    pub fn random(rng: &mut Rng) -> Self {
        let (tokens, alignment) = (rng.choice([1, 1, 2, 7, 21]).unwrap(), rng.choice([1, 4, 4, 256]).unwrap());
        let format = format(rng.choice(["f32", "f16", "q8_0", "q4_K"]).unwrap());
        Self { width: 256, tokens, format, starts: [(); 4].map(|()| alignment * rng.u64(..8)) }
    }

    /// Other ops lie between the products, and the last two meet in a gate.
    pub fn build(&self) -> Builder {
        let Self { width, tokens, .. } = *self;
        let mut b = Builder::default();
        let whole = b.leaf(Leaf::Input, F32, [self.starts.iter().max().unwrap() + width * tokens, 1, 1, 1]);
        let whole = b.op("TANH", &[whole], &[]);
        let linear = |b: &mut Builder, start: u64| {
            let part = b.view(whole, |all| all.slice(0, start..start + width * tokens).reshaped([width, tokens, 1, 1]));
            let weights = b.leaf(Leaf::Weight((width as f32).sqrt().recip()), self.format, [width, width, 1, 1]);
            let (sums, bias) = (b.product(weights, part, None), b.leaf(Leaf::Weight(1.0), F32, [width, 1, 1, 1]));
            b.op("ADD", &[sums, bias], &[])
        };
        let [first, second] = [0, 1].map(|index| {
            let sums = linear(&mut b, self.starts[index]);
            b.op("CUMSUM", &[sums], &[])
        });
        let halves = [2, 3].map(|index| linear(&mut b, self.starts[index]));
        let gated = b.op("SWIGLU", &halves, &[]);
        let output = [first, second].into_iter().fold(gated, |so_far, factor| b.op("MUL", &[so_far, factor], &[]));
        b.output(output);
        b
    }
}
