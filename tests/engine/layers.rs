//! Transformer layers in the forms that llama.cpp builds.

use fastrand::Rng;
use ggml_wgpu::graph::format::{F16, F32, I32, I64};
use ggml_wgpu::graph::{Format, NodeId, Tensor};

use crate::builder::{Builder, Leaf, bits, format};

#[derive(Clone, Debug)]
pub struct Layer {
    pub width: u64,
    pub hidden: u64,
    pub heads: u64,
    pub cache_heads: u64,
    pub head_size: u64,
    pub tokens: u64,
    pub keys: u64,
    /// The second is that of V and of the last product.
    pub formats: [&'static Format; 2],
    pub cache: &'static Format,
    pub biases: bool,
    pub head_norms: bool,
    pub merged: bool,
    pub rope_mode: i32,
    pub gate: &'static str,
    pub experts: u64,
    /// Whether each matrix, and each expert's, has a factor.
    pub scales: bool,
    /// Whether V has a norm over its heads too, with no weight.
    pub value_norm: bool,
    /// Whether each block's result has a norm before it joins the stream.
    pub result_norms: bool,
}

const EXPERTS_USED: u64 = 3;

/// Those that `execution.rs` can fill with values of a sensible size, with no codebook from a host.
const WEIGHT_FORMATS: [&str; 11] =
    ["f32", "f16", "bf16", "q4_0", "q4_1", "q5_0", "q5_1", "q8_0", "q4_K", "q5_K", "q6_K"];

impl Layer {
    pub fn llama_8b() -> Self {
        Self {
            width: 4096,
            hidden: 14336,
            heads: 32,
            cache_heads: 8,
            head_size: 128,
            tokens: 1,
            keys: 256,
            formats: [format("q4_K"), format("q6_K")],
            cache: F16,
            biases: false,
            head_norms: false,
            merged: false,
            rope_mode: 0,
            gate: "SWIGLU",
            experts: 0,
            scales: false,
            value_norm: false,
            result_norms: false,
        }
    }

    pub fn random(rng: &mut Rng) -> Self {
        let cache_heads = rng.u64(1..=2);
        Self {
            width: 256 * rng.u64(1..=2),
            hidden: 256,
            heads: 4 * cache_heads,
            cache_heads,
            head_size: 64,
            tokens: rng.choice([1, 1, 1, 3, 21, 70]).unwrap(),
            keys: rng.choice([96, 600]).unwrap(),
            formats: [(); 2].map(|()| format(rng.choice(WEIGHT_FORMATS).unwrap())),
            cache: format(rng.choice(["f16", "f16", "f16", "f32", "q8_0"]).unwrap()),
            biases: rng.bool(),
            head_norms: rng.bool(),
            merged: rng.bool(),
            rope_mode: 2 * rng.i32(0..2),
            gate: rng
                .choice(["SWIGLU", "REGLU", "GEGLU", "GEGLU_ERF", "GEGLU_QUICK", "SWIGLU_OAI", "SWIGLU_CLAMP"])
                .unwrap(),
            experts: rng.choice([0, 0, 5]).unwrap(),
            scales: rng.bool(),
            value_norm: rng.u8(..4) == 0,
            result_norms: rng.u8(..4) == 0,
        }
    }

    pub fn build(&self) -> Builder {
        let mut b = Builder::default();
        let input = b.leaf(Leaf::Input, F32, [self.width, self.tokens, 1, 1]);
        let normed = b.norm(input);
        let attended = self.attention(&mut b, normed);
        let projected = self.linear(&mut b, self.formats[0], self.width, attended, None);
        let projected = if self.result_norms { b.norm(projected) } else { projected };
        let middle = b.op("ADD", &[projected, input], &[]);
        let normed = b.norm(middle);
        let fed = if self.experts > 0 { self.mixture(&mut b, normed) } else { self.feed_forward(&mut b, normed, None) };
        let fed = if self.result_norms { b.norm(fed) } else { fed };
        let output = b.op("ADD", &[fed, middle], &[]);
        b.output(output);
        b
    }

    fn linear(
        &self,
        b: &mut Builder,
        format: &'static Format,
        rows: u64,
        input: NodeId,
        ids: Option<NodeId>,
    ) -> NodeId {
        let (depth, matrices) = (b.tensor(input).shape[0], if ids.is_some() { self.experts } else { 1 });
        let weights = b.leaf(Leaf::Weight((depth as f32).sqrt().recip()), format, [depth, rows, matrices, 1]);
        let mut sums = b.product(weights, input, ids);
        if self.scales {
            let mut scale = b.leaf(Leaf::Weight(2.0), F32, [1, matrices, 1, 1]);
            if let Some(ids) = ids {
                let repeated = b.op_as("REPEAT", F32, [1, matrices, self.tokens, 1], &[scale]);
                scale = b.op_as("GET_ROWS", F32, [1, EXPERTS_USED, self.tokens, 1], &[repeated, ids]);
            }
            sums = b.op("MUL", &[sums, scale], &[]);
        }
        if !self.biases {
            return sums;
        }
        let bias = b.leaf(Leaf::Weight(1.0), F32, [rows, matrices, 1, 1]);
        match ids {
            Some(ids) => b.op("ADD_ID", &[sums, bias, ids], &[]),
            None => b.op("ADD", &[sums, bias], &[]),
        }
    }

    fn attention(&self, b: &mut Builder, input: NodeId) -> NodeId {
        let Self { head_size, tokens, keys, heads, cache_heads, .. } = *self;
        let positions = b.leaf(Leaf::Indices(4096), I32, [tokens, 1, 1, 1]);
        let all_rows = (heads + 2 * cache_heads) * head_size;
        let merged = self.merged.then(|| self.linear(b, self.formats[0], all_rows, input, None));
        let [q, v, k] = [(0, heads), (heads + cache_heads, cache_heads), (heads, cache_heads)].map(|(first, count)| {
            let is_value = first == heads + cache_heads;
            let mut part = match merged {
                Some(all) => b.view(all, |all| {
                    all.reshaped([head_size, all_rows / head_size, tokens, 1]).slice(1, first..first + count)
                }),
                None => {
                    let rows = self.linear(b, self.formats[usize::from(is_value)], count * head_size, input, None);
                    b.reshape(rows, [head_size, count, tokens, 1])
                }
            };
            if !is_value {
                part = if self.head_norms { b.norm(part) } else { part };
                let params = [0, head_size as i32, self.rope_mode, 0, 4096, bits(1e4), bits(1.0), 0, bits(1.0)];
                part = b.op("ROPE", &[part, positions], &params);
            } else if self.value_norm {
                part = b.op("RMS_NORM", &[part], &[bits(1e-5)]);
            }
            // A quantised cache holds mixed values, whose sizes are more even.
            if self.cache.is_quant() { b.hadamard(part, if is_value { 64 } else { head_size }) } else { part }
        });
        let [k, v] = [k, v].map(|new| {
            let cache = b.leaf(Leaf::Cache, self.cache, [cache_heads * head_size, keys, 1, 1]);
            let slots = b.leaf(Leaf::Indices(keys), I64, [tokens, 1, 1, 1]);
            let rows = b.view(new, |new| {
                let [value, _, token, _] = new.strides;
                Tensor { shape: [cache_heads * head_size, tokens, 1, 1], strides: [value, token, token, token], ..new }
            });
            let written = b.set_rows(cache, rows, slots);
            b.output(written);
            let by_heads = b.reshape(cache, [head_size, cache_heads, keys, 1]);
            b.permute(by_heads)
        });
        let (q, mask) = (b.permute(q), b.leaf(Leaf::Mask, F16, [keys, tokens, 1, 1]));
        let attended = b.op_as("FLASH_ATTN_EXT", F32, [head_size, heads, tokens, 1], &[q, k, v, mask]);
        b.with_params(attended, &[bits((head_size as f32).sqrt().recip())]);
        let attended = if self.cache.is_quant() { b.hadamard(attended, 64) } else { attended };
        b.reshape(attended, [heads * head_size, tokens, 1, 1])
    }

    fn feed_forward(&self, b: &mut Builder, input: NodeId, ids: Option<NodeId>) -> NodeId {
        let sizes: &[u64] = if self.merged { &[2 * self.hidden] } else { &[self.hidden; 2] };
        let halves: Vec<_> = sizes.iter().map(|&rows| self.linear(b, self.formats[0], rows, input, ids)).collect();
        let [_, columns, batches, _] = b.tensor(halves[0]).shape;
        let gated = b.op_as(self.gate, F32, [self.hidden, columns, batches, 1], &halves);
        let (alpha, limit) = match self.gate {
            "SWIGLU_OAI" => (1.702, 1.5),
            "SWIGLU_CLAMP" => (0.0, 1.5),
            _ => (0.0, 0.0),
        };
        b.with_params(gated, &[0, self.rope_mode / 2, bits(alpha), bits(limit)]);
        self.linear(b, self.formats[1], self.width, gated, ids)
    }

    fn mixture(&self, b: &mut Builder, input: NodeId) -> NodeId {
        let Self { width, tokens, experts, .. } = *self;
        let logits = self.linear(b, F32, experts, input, None);
        let scores =
            if self.biases { b.op("SIGMOID", &[logits], &[]) } else { b.op("SOFT_MAX", &[logits], &[bits(1.0)]) };
        let mut keys = scores;
        if self.biases {
            let preference = b.leaf(Leaf::Weight(1.0), F32, [experts, 1, 1, 1]);
            keys = b.op("ADD", &[scores, preference], &[]);
        }
        let order = b.argsort(keys);
        let ids = b.view(order, |order| order.slice(0, 0..EXPERTS_USED));
        let listed = b.reshape(scores, [1, experts, tokens, 1]);
        let chosen = b.op_as("GET_ROWS", F32, [1, EXPERTS_USED, tokens, 1], &[listed, ids]);
        let chosen = b.reshape(chosen, [EXPERTS_USED, tokens, 1, 1]);
        let total = b.op_as("SUM_ROWS", F32, [1, tokens, 1, 1], &[chosen]);
        let total = b.op("CLAMP", &[total], &[bits(1e-4), bits(f32::INFINITY)]);
        let shares = b.op("DIV", &[chosen, total], &[]);
        let shares = b.reshape(shares, [1, EXPERTS_USED, tokens, 1]);

        let input = b.reshape(input, [width, 1, tokens, 1]);
        let results = self.feed_forward(b, input, Some(ids));
        let weighted = b.op("MUL", &[results, shares], &[]);
        let slot = |b: &mut Builder, slot: u64| {
            b.view(weighted, |all| {
                let [value, _, token, outer] = all.strides;
                Tensor {
                    shape: [width, tokens, 1, 1],
                    strides: [value, token, outer, outer],
                    ..all.slice(1, slot..slot + 1)
                }
            })
        };
        (1..EXPERTS_USED).fold(slot(b, 0), |sum, index| {
            let next = slot(b, index);
            b.op("ADD", &[sum, next], &[])
        })
    }
}
