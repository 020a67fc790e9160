//! The two frames for ops that compute each value of their result from its coordinates.

use crate::graph::{Shape, Tensor};
use crate::ops::elementwise::require_floats;
use crate::plan::windows::Window;
use crate::plan::{Access, Launch, Plan, Planned, tuning};

/// The threads that keep one multiprocessor busy.
const CORE_THREADS: u64 = 2048;
/// Neighbouring rows that one thread gathers, so that it works out their coordinates once.
const ROWS_PER_THREAD: u64 = 4;

/// The words of signed values, which shaders add and subtract modulo 2^32.
pub fn wrapping(values: [i32; 4]) -> Shape {
    values.map(|value| value.cast_unsigned().into())
}

/// An op in the making; `launch` takes the options and parameters of its snippet.
pub struct Gather {
    pub launch: Launch,
    dst: Tensor,
    sources: Vec<(&'static str, Tensor)>,
    /// The axes along which a value has the same coordinate as those it comes from. Windows cut sources there.
    carried: [bool; 4],
    /// The threads that share a value, in a fold.
    lanes: Option<u64>,
}

impl Gather {
    /// A thread for each value, running a snippet of `shaders/gathers`.
    pub fn new(snippet: &'static str, dst: Tensor) -> Self {
        Self::framed("gather", snippet, dst, None)
    }

    /// A team for each value, which joins up to `terms` terms from a snippet of `shaders/folds`.
    pub fn fold(snippet: &'static str, dst: Tensor, terms: u64) -> Self {
        let lanes = [1, 4, 32].into_iter().find(|&lanes| terms <= 16 * lanes).unwrap_or(tuning::THREADS);
        Self::framed("fold", snippet, dst, Some(lanes))
    }

    fn framed(kernel: &'static str, snippet: &'static str, dst: Tensor, lanes: Option<u64>) -> Self {
        let mut launch = Launch::new(kernel, tuning::THREADS);
        launch.option("snippet", snippet);
        Self { launch, dst, sources: Vec::new(), carried: [false; 4], lanes }
    }

    pub fn reading(mut self, name: &'static str, tensor: Tensor) -> Self {
        self.sources.push((name, tensor));
        self
    }

    pub fn carrying(self, is_carried: impl FnMut(usize) -> bool) -> Self {
        Self { carried: std::array::from_fn(is_carried), ..self }
    }

    pub fn lower(&self, plan: &mut Plan) -> Planned {
        self.lower_with(plan, |_, _| {})
    }

    /// `add` gives each window's launch the operands that are cut in a way of their own.
    pub fn lower_with(&self, plan: &mut Plan, add: impl Fn(&mut Launch, &Window)) -> Planned {
        require_floats(self.sources.iter().map(|(_, tensor)| tensor).chain([&self.dst]))?;
        plan.in_windows(self.dst.shape, 0, |plan, window| {
            let (mut launch, dst) = (self.launch.clone(), window.of(&self.dst));
            if let Some(lanes) = self.lanes {
                launch.items(dst.len() * lanes).option("lanes", lanes);
            } else {
                let rows = (dst.len() / (plan.caps.cores * CORE_THREADS)).clamp(1, ROWS_PER_THREAD);
                launch.items(dst.len() / dst.shape[1] * dst.shape[1].div_ceil(rows)).param("rows_per_thread", rows);
                launch.option("channels_first", dst.strides[2] < dst.strides[0]);
            }
            let origin: Shape = std::array::from_fn(|axis| if self.carried[axis] { 0 } else { window.origin[axis] });
            launch.param("shape", dst.shape).param("origin", origin);
            for (name, source) in &self.sources {
                let cuts = (0..4).filter(|&axis| self.carried[axis] && source.shape[axis] > 1);
                let source = cuts.fold(*source, |source, axis| source.slice(axis, window.range(axis)));
                if *name == "src" {
                    launch.param("src_shape", source.shape);
                }
                launch.reads(*name, &source, Access::Values);
            }
            add(&mut launch, window);
            plan.launch(launch.writes("dst", &dst, Access::Values))
        })
    }
}
