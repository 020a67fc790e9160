//! The mixer of a layer with a gated delta net, in the form that llama.cpp builds.

use fastrand::Rng;
use ggml_wgpu::graph::format::{F32, I32};
use ggml_wgpu::graph::{Format, NodeId, Shape, Tensor};

use crate::builder::{Builder, Leaf, bits, format};

const TAPS: u64 = 4;

#[derive(Clone, Debug)]
pub struct RecurrentLayer {
    pub width: u64,
    pub head_size: u64,
    pub tokens: u64,
    pub sequences: u64,
    /// The states that the cache has room for, and the first that is written.
    pub cells: u64,
    pub first_cell: u64,
    /// The second is that of the two small matrices.
    pub formats: [&'static Format; 2],
}

impl RecurrentLayer {
    pub fn qwen35_9b() -> Self {
        let formats = [format("q4_K"); 2];
        Self { width: 4096, head_size: 128, tokens: 1, sequences: 1, cells: 4, first_cell: 2, formats }
    }

    pub fn random(rng: &mut Rng) -> Self {
        let (sequences, spare_cells) = (rng.choice([1, 1, 2]).unwrap(), rng.u64(0..3));
        Self {
            width: 128,
            head_size: 32,
            tokens: rng.choice([1, 2, 19]).unwrap(),
            sequences,
            cells: sequences + spare_cells,
            first_cell: rng.u64(..=spare_cells),
            formats: [F32; 2],
        }
    }

    /// The output has the layer's results, and then all of both caches.
    pub fn build(&self) -> Builder {
        let Self { width, head_size, tokens, sequences, .. } = *self;
        let (mut builder, heads, channels) = (Builder::default(), width / head_size, 2 * width);
        let b = &mut builder;
        let ids = b.leaf(Leaf::Indices(self.cells), I32, [sequences, 1, 1, 1]);
        let input = b.leaf(Leaf::Input, F32, [width, tokens * sequences, 1, 1]);
        let input = b.norm(input);
        let linear = |b: &mut Builder, format, rows| {
            let weights = b.leaf(Leaf::Weight((width as f32).sqrt().recip()), format, [width, rows, 1, 1]);
            b.product(weights, input, None)
        };

        let (histories, history) = self.pick(b, ids, [TAPS - 1, channels, sequences, 1]);
        let mixed = linear(b, self.formats[0], channels);
        let mixed = b.view(mixed, |rows| rows.reshaped([channels, tokens, sequences, 1]).permuted([1, 0, 2, 3]));
        let samples = b.op_as("CONCAT", F32, [TAPS - 1 + tokens, channels, sequences, 1], &[history, mixed]);
        let last = b.view(samples, |samples| samples.slice(0, tokens..tokens + TAPS - 1));
        self.store(b, histories, last);
        let (states, state) = self.pick(b, ids, [head_size, head_size, heads, sequences]);
        let filter = b.leaf(Leaf::Weight(1.0), F32, [TAPS, channels, 1, 1]);
        let filtered = b.op_as("SSM_CONV", F32, [channels, tokens, sequences, 1], &[samples, filter]);
        let filtered = b.op("SILU", &[filtered], &[]);
        let [q, k, v] = [0..heads / 2, heads / 2..heads, heads..2 * heads].map(|part| {
            let is_normed = part.start < heads;
            let part = b.view(filtered, |all| all.reshaped([head_size, 2 * heads, tokens, sequences]).slice(1, part));
            let normed = is_normed.then(|| b.op("RMS_NORM", &[part], &[bits(1e-6)]));
            normed.map_or(part, |normed| b.op("SCALE", &[normed], &[bits((head_size as f32).sqrt().recip())]))
        });
        let [decay, rate] = ["NEG", "SIGMOID"].map(|activation| {
            let sums = linear(b, self.formats[1], heads);
            let positive = b.op("SOFTPLUS", &[sums], &[]);
            let activated = b.op(activation, &[positive], &[]);
            b.reshape(activated, [1, heads, tokens, sequences])
        });

        let rows = (tokens + head_size) * sequences;
        let result = b.op_as("GATED_DELTA_NET", F32, [width, rows, 1, 1], &[q, k, v, decay, rate, state]);
        b.with_params(result, &[1]);
        let last = b.view(result, |result| result.slice(1, tokens * sequences..rows));
        self.store(b, states, last);
        let read = b.view(result, |result| result.slice(1, 0..tokens * sequences));
        let read = b.norm(read);
        let gate = linear(b, self.formats[0], width);
        let gate = b.op("SILU", &[gate], &[]);
        let gated = b.op("MUL", &[read, gate], &[]);

        let output = [histories, states].into_iter().fold(gated, |before, cache| {
            let parts = [before, cache].map(|part| b.view(part, |all| all.reshaped([1, all.len(), 1, 1])));
            let joined = b.op_as("CONCAT", F32, [1, parts.iter().map(|&id| b.tensor(id).len()).sum(), 1, 1], &parts);
            b.with_params(joined, &[1])
        });
        b.output(output);
        builder
    }

    /// A cache, and the sequences' states from it. No others need moving, which takes empty nodes.
    fn pick(&self, b: &mut Builder, ids: NodeId, shape: Shape) -> (NodeId, NodeId) {
        let size = shape.iter().product::<u64>() / self.sequences;
        let cache = b.leaf(Leaf::Cache, F32, [size, self.cells, 1, 1]);
        let picked = b.op_as("GET_ROWS", F32, [size, self.sequences, 1, 1], &[cache, ids]);
        let [others, room] = [picked, cache].map(|whole| b.view(whole, |rows: Tensor| rows.slice(1, 0..0)));
        b.in_place("CPY", room, &[others, room]);
        (cache, b.reshape(picked, shape))
    }

    fn store(&self, b: &mut Builder, cache: NodeId, states: NodeId) {
        let cells = b.view(cache, |all| all.slice(1, self.first_cell..self.first_cell + self.sequences));
        b.in_place("CPY", cells, &[states, cells]);
    }
}
