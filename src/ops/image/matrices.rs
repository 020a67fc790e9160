//! Convolutions as products on cooperative matrices.
//!
//! With the padding written out and each pixel's channels side by side, a patch's values lie at the same distances
//! from its start wherever it stops. So the patches can be a product's weights without being written out.

use super::convolution::{SMALLER, reshaped};
use super::sliding::{Images, Sliding};
use crate::caps::Caps;
use crate::graph::format::{F16, F32};
use crate::graph::{Scratch, Tensor};
use crate::ops::ordering::largest_magnitude;
use crate::ops::product::{Patches, Product};
use crate::plan::windows::Window;
use crate::plan::{Access, Declined, Launch, Plan, Planned, ScratchSpace, tuning};

/// The channels that a thread of `shaders/kernels/pixels_for_matrices.wgsl` takes, and the pixels side by side.
const UNIT: u64 = 8;
const RUN: u64 = 32;

pub struct Convolution {
    pub sliding: Sliding,
    pub src: Tensor,
    pub images: Images,
    /// Channels, two axes of taps, and filters.
    pub weights: Tensor,
    /// Stops, filters and images.
    pub dst: Tensor,
}

fn room(caps: &Caps) -> u64 {
    tuning::SCRATCH_BYTES.min(caps.max_binding / 2)
}

impl Convolution {
    fn depth(&self) -> u64 {
        self.weights.len() / self.weights.shape[3]
    }

    pub fn suits(&self, caps: &Caps) -> bool {
        let [stops, filters, batch, _] = self.dst.shape;
        // In registers too, a few filters cost as much as a tile of them.
        let multiply_adds = self.depth() * stops * batch * filters.max(16);
        caps.matrix.is_some()
            && self.weights.shape[0].is_multiple_of(UNIT)
            && multiply_adds >= tuning::CONVOLUTION_WORK * caps.cores
    }

    pub fn lower(&self, plan: &mut Plan) -> Planned {
        let mut space = ScratchSpace::new(Scratch::Lists);
        let [largest, factor] = [(); 2].map(|()| space.tensor(F32, [1; 4]));
        largest_magnitude(plan, &self.src, &largest)?;
        let [width, height, layers, _] = self.sliding.stops;
        plan.in_windows([width, height, layers, self.dst.shape[2]], 0, |plan, window| {
            self.lower_part(plan, window, space.clone(), [largest, factor])
                .map_err(|reason| if let Declined::TooLarge { .. } = reason { SMALLER } else { reason })
        })
    }

    fn lower_part(&self, plan: &mut Plan, window: &Window, mut space: ScratchSpace, scale: [Tensor; 2]) -> Planned {
        let ([x, y, z, batch], [left, top, front, _]) = (window.shape, window.origin);
        let stop = |x: u64, y: u64, z: u64| (z * self.sliding.stops[1] + y) * self.sliding.stops[0] + x;
        let stops = stop(left, top, front)..stop(left + x, top + y - 1, front + z - 1);
        let (sliding, channels) = (self.sliding.part(window.origin, window.shape), self.weights.shape[0]);
        let [width, height, layers, _] = sliding.reach();
        let pixels = space.tensor(F16, [channels * width, height, layers, batch]);
        // A product's rows are neighbours in the result.
        if stops.end - stops.start != x * y * z || pixels.bytes() > room(plan.caps) {
            return Err(SMALLER);
        }
        let [largest, factor] = scale;
        let mut pack = Launch::new("pixels_for_matrices", tuning::THREADS);
        pack.items((pixels.len() / channels).next_multiple_of(RUN) * channels / UNIT);
        sliding.add_to(pack.param("box", [width, height, layers, batch]));
        self.images.part(&(0..channels), window.range(3)).add_to(&mut pack);
        pack.reads("largest", &largest, Access::Values).writes("factor", &factor, Access::Values);
        plan.launch(pack.last_axis(0).writes("dst", &pixels, Access::Vectors))?;

        let strides = [channels, channels * width, channels * width * height, channels * width * height * layers];
        let [stop_steps, tap_steps] = sliding.steps(strides);
        let [across, down, through, _] = sliding.taps;
        let patches = Patches {
            pixels,
            stops: window.shape,
            stop_steps,
            units: [channels / UNIT, across, down, through],
            unit_steps: [1, tap_steps[0] / UNIT, tap_steps[1] / UNIT, tap_steps[2] / UNIT],
        };
        let dst = self.dst.slice(0, stops).slice(2, window.range(3)).permuted([0, 1, 3, 2]);
        let (depth, filters) = (self.depth(), dst.shape[1]);
        let step = (room(plan.caps) / F32.row_bytes(depth)).max(1).isolate_highest_one();
        (0..filters).step_by(step as usize).try_for_each(|start| {
            let part = start..filters.min(start + step);
            let (weights, dst) = (self.weights.slice(3, part.clone()), dst.slice(1, part));
            let input = reshaped(plan, &mut ScratchSpace::new(Scratch::Normed), &weights, [depth, dst.shape[1], 1, 1])?;
            Product::of_patches(patches, factor, input, dst).lower(plan)
        })
    }
}
