//! Attention as two products with a softmax between them, for heads too wide for one workgroup's registers. The
//! scores go through memory, which costs about as much as multiplying heads of that width.

use super::Attention;
use crate::caps::Caps;
use crate::graph::format::{F16, F32};
use crate::graph::{Scratch, Tensor};
use crate::ops::copy::copy;
use crate::ops::elementwise::Map;
use crate::ops::formula::Formula;
use crate::ops::product::Product;
use crate::ops::rows::SoftMax;
use crate::plan::windows::Window;
use crate::plan::{Declined, Plan, Planned, ScratchSpace, require, tuning};

/// Swaps tokens and heads.
const BY_HEADS: [usize; 4] = [0, 2, 1, 3];
/// Rows of a multiple of this many values can be read in vectors.
const ROW_STEP: u64 = 8;

/// Room for rows of any length that are aligned all the same.
fn padded(space: &mut ScratchSpace, like: Tensor) -> Tensor {
    let [length, y, z, w] = like.shape;
    space.tensor(like.format, [length.next_multiple_of(ROW_STEP), y, z, w]).slice(0, 0..length)
}

/// Copies `values` into `transposed`. Hidden entries of a cache may hold anything, and zero times NaN is NaN.
fn transpose_finite(plan: &mut Plan, mut values: Tensor, transposed: &Tensor) -> Planned {
    if values.format.is_quant() {
        let decoded = ScratchSpace::new(Scratch::Input).tensor(F16, values.shape);
        copy(plan, &values, &decoded)?;
        values = decoded;
    }
    let finite = ScratchSpace::new(Scratch::Partial).tensor(F16, values.shape);
    Map::single(Formula::FINITE, [values], finite).lower(plan)?;
    copy(plan, &finite.permuted([1, 0, 2, 3]), transposed)
}

impl Attention<'_> {
    pub(super) fn suits_products(&self, caps: &Caps) -> bool {
        let (tokens, [key_size, value_size]) = (self.q.shape[1], [self.q.shape[0], self.v.shape[0]]);
        // Products cannot skip hidden keys. The host may say how many are visible at most.
        let visible = u64::try_from(self.node.params[4]).ok().filter(|&most| most > 0).unwrap_or(self.keys());
        caps.matrix.is_some()
            && self.fills_matrices()
            && key_size.max(value_size) > super::WIDEST_ON_MATRICES
            && tokens.max(self.sharing()) >= tuning::PRODUCT_QUERIES
            && tokens * self.sharing() * self.keys() >= tuning::PRODUCT_SCORES * caps.cores
            && visible * tuning::PRODUCT_SPEEDUP >= self.keys()
            && self.key_rows.is_none()
            && self.node.float_param(2) == 0.0
    }

    pub(super) fn by_products(&self, plan: &mut Plan) -> Planned {
        let ([_, tokens, heads, sequences], sharing) = (self.q.shape, self.sharing());
        let caches = (0..sequences).flat_map(|sequence| (0..heads / sharing).map(move |cache| (cache, sequence)));
        caches.into_iter().try_for_each(|(cache, sequence)| {
            let window = Window::within(self.q.shape, [0, 0, cache * sharing, sequence], [1, tokens, sharing, 1]);
            self.part(&window)?.on_one_cache(plan)
        })
    }

    fn on_one_cache(&self, plan: &mut Plan) -> Planned {
        let mut space = ScratchSpace::new(Scratch::Normed);
        let values = padded(&mut space, Tensor { format: F16, ..self.v.permuted([1, 0, 2, 3]) });
        require(values.bytes() <= 2 * tuning::SCRATCH_BYTES, "the values are too many to transpose")?;
        transpose_finite(plan, self.v, &values)?;

        plan.in_windows(self.q.shape, 1, |plan, window| {
            let (part, [_, tokens, heads, _]) = (self.part(window)?, window.shape);
            let shape = [self.keys(), tokens, heads, 1];
            if F32.row_bytes(shape.iter().product()) > tuning::SCRATCH_BYTES {
                return Err(Declined::TooLarge { operand: "scores", axis: if tokens > heads { 1 } else { 2 } });
            }
            let scores = padded(&mut space.clone(), Tensor { format: F32, shape, ..values });
            let multiply = |plan: &mut Plan, weights: Tensor, operands: [Tensor; 2]| {
                // A tile's columns lie along one axis, so that should be the longer.
                let [input, dst] = operands.map(|rows| if tokens < heads { rows.permuted(BY_HEADS) } else { rows });
                Product::plain(weights, input, dst).exact_to(16).lower(plan)
            };
            multiply(plan, self.k, [part.q, scores])?;
            let soft_max = SoftMax::of_scores(self.node, scores, scores, part.mask, part.sinks);
            SoftMax { first_head: part.first_head, hides: true, ..soft_max }.lower(plan)?;
            multiply(plan, values, [scores, part.dst.permuted(BY_HEADS)])
        })
    }
}
