//! The geometry that convolutions, im2col and pooling share.

use std::ops::Range;

use crate::graph::{Shape, Tensor};
use crate::ops::shaping::gather::wrapping;
use crate::plan::{Access, Declined, Launch, require};

/// A filter that slides along up to three axes; see `shaders/lib/sliding.wgsl`. Other axes have one tap and one stop.
#[derive(Clone, Copy)]
pub struct Sliding {
    pub taps: Shape,
    pub stops: Shape,
    stride: [i32; 4],
    padding: [i32; 4],
    dilation: [i32; 4],
}

fn extended<T: Copy>(values: &[T], filler: T) -> [T; 4] {
    std::array::from_fn(|axis| values.get(axis).copied().unwrap_or(filler))
}

impl Sliding {
    pub fn new(taps: &[u64], stops: &[u64], [stride, padding, dilation]: [&[i32]; 3]) -> Result<Self, Declined> {
        require(stride.iter().chain(dilation).all(|&step| step > 0), "strides and dilations must be positive")?;
        Ok(Self {
            taps: extended(taps, 1),
            stops: extended(stops, 1),
            stride: extended(stride, 1),
            padding: extended(padding, 0),
            dilation: extended(dilation, 1),
        })
    }

    /// ggml lists the strides, the paddings and the dilations, each for at least two axes.
    pub fn of_params(rank: usize, taps: &[u64], stops: &[u64], params: &[i32]) -> Result<Self, Declined> {
        Self::new(&taps[..rank], &stops[..rank], [0, 1, 2].map(|list| &params[list * rank.max(2)..][..rank]))
    }

    pub fn tap_count(&self) -> u64 {
        self.taps.iter().product()
    }

    pub fn is_dilated(&self) -> bool {
        self.dilation != [1; 4]
    }

    /// The pixels along each axis from the first that a tap meets to the last, padding included.
    pub fn reach(&self) -> Shape {
        let [stops, taps] = self.steps([1; 4]);
        std::array::from_fn(|axis| (self.stops[axis] - 1) * stops[axis] + (self.taps[axis] - 1) * taps[axis] + 1)
    }

    /// How far apart stops are, and taps, in an image with these strides.
    pub fn steps(&self, strides: Shape) -> [Shape; 2] {
        [self.stride, self.dilation].map(|steps| std::array::from_fn(|axis| steps[axis] as u64 * strides[axis]))
    }

    /// The members of a patch that come from these channels.
    pub fn members(&self, channels: &Range<u64>) -> Range<u64> {
        channels.start * self.tap_count()..channels.end * self.tap_count()
    }

    /// The same filter at a box of its stops.
    pub fn part(&self, origin: Shape, stops: Shape) -> Self {
        let skipped = |axis: usize| if axis < 3 { origin[axis] as i32 * self.stride[axis] } else { 0 };
        let padding = std::array::from_fn(|axis| self.padding[axis] - skipped(axis));
        Self { stops: extended(&stops[..3], 1), padding, ..*self }
    }

    pub fn add_to(&self, launch: &mut Launch) {
        launch.param("taps", self.taps).param("stops", self.stops).param("stride", wrapping(self.stride));
        launch.param("padding", wrapping(self.padding)).param("dilation", wrapping(self.dilation));
    }
}

/// Gives a tensor of three axes a new one of one step.
pub fn with_axis(tensor: &Tensor, axis: usize) -> Tensor {
    let mut axes = [0, 1, 2, 3];
    axes[axis..].rotate_right(1);
    tensor.permuted(axes)
}

/// A batch of images, which takes one axis more than a tensor has.
#[derive(Clone, Copy)]
pub struct Images {
    /// Width, height, depth and channels.
    pub first: Tensor,
    count: u64,
    stride: u64,
}

impl Images {
    /// With three spatial axes, the channels and the batch share the last axis.
    pub fn new(tensor: &Tensor, rank: usize, channels: u64) -> Self {
        let tensor = if rank == 1 { with_axis(tensor, 1) } else { *tensor };
        let (planes, stride) = (tensor.shape[3], tensor.strides[3]);
        if rank == 3 {
            Self { first: tensor.slice(3, 0..channels), count: planes / channels.max(1), stride: stride * channels }
        } else {
            Self { first: with_axis(&tensor.slice(3, 0..1), 2), count: planes, stride }
        }
    }

    pub fn part(&self, channels: &Range<u64>, batch: Range<u64>) -> Self {
        let mut first = self.first.slice(3, channels.clone());
        first.offset += batch.start * self.stride;
        Self { first, count: batch.end - batch.start, ..*self }
    }

    /// Adds what `shaders/lib/patches.wgsl` reads. The operand is all the memory from the first value to the last.
    pub fn add_to(&self, launch: &mut Launch) {
        let (first, bytes) = (&self.first, self.first.format.bytes);
        let step = |count: u64, stride: u64| if count > 1 { stride / bytes } else { 0 };
        let steps: Shape = std::array::from_fn(|axis| step(first.shape[axis], first.strides[axis]));
        launch.param("image_shape", first.shape).param("image_steps", steps);
        launch.param("image_batch_step", step(self.count, self.stride));
        let end = first.span().end + self.count.saturating_sub(1) * self.stride;
        // Along the last axis, so that windows cut the batch if it is too large.
        let memory = Tensor { shape: [1, 1, 1, (end - first.offset) / bytes], strides: [bytes; 4], ..*first };
        launch.reads_list("image", &memory, Access::Values);
    }
}
