//! Products with many columns, in tiles: on cooperative matrices, or else in registers.

use super::{Product, Segment};
use crate::caps::Caps;
use crate::graph::format::{BF16, F16, F32, I32};
use crate::graph::{Scratch, Tensor};
use crate::plan::{Access, Declined, Launch, Plan, Planned, ScratchSpace, require, tuning};

/// What changes with the number of tokens.
#[rustfmt::skip]
const VARYING: &[&str] = &[
    "columns", "batches", "column_tiles", "splits", "end", "rope_tokens", "ids", "x", "dst", "addend_a", "addend_b",
    "operand_a", "operand_b", "kept",
];

/// What a thread converts at a time: one vector of f16.
const PREPARED_QUADS: u64 = 2;

#[derive(Clone, Copy)]
struct Matrices {
    tile: &'static tuning::MatrixTile,
    /// The depth of the input that is staged at a time.
    input_depth: u64,
}

pub struct Tiling {
    rows: u64,
    columns: u64,
    /// The depth that is loaded at a time, and the depth that is staged at a time.
    step: u64,
    round: u64,
    threads: u64,
    matrices: Option<Matrices>,
    /// Tiles that a core runs at once.
    per_core: u64,
    /// Shares of the depth, which go to different workgroups.
    pub splits: u64,
}

/// Whether matrices would only cost a dispatch, and the input its low bits. Quantised weights are coarser anyway.
fn is_tiny(product: &Product) -> bool {
    product.multiply_adds() <= tuning::TINY_PRODUCT && !product.matrices().any(|matrix| matrix.format.is_quant())
}

/// The side of the cooperative matrices that its tiles would use.
pub fn matrix_side(product: &Product, caps: &Caps) -> Option<u64> {
    // A model's weights are far inside f16's range; other bf16 values need not be.
    let fits_halves = |matrix: &Tensor| matrix.format != F32 && (matrix.format != BF16 || matrix.is_weight);
    let may_round = product.input_bits <= 16 && product.matrices().all(fits_halves);
    caps.matrix.filter(|_| may_round && !is_tiny(product))
}

impl Tiling {
    pub fn choose(product: &Product, caps: &Caps) -> Self {
        let [columns, tokens, outer] = product.columns;
        // Experts are chosen unevenly, so their tiles get room for more than the mean.
        let columns = if product.ids.is_some() { columns * tokens * 3 / 2 / product.experts() } else { columns };
        let mut tiling = matrix_side(product, caps)
            .and_then(|side| Self::on_matrices(product, columns, side, caps))
            .unwrap_or_else(|| Self::in_registers(product, columns, caps));
        if product.ids.is_none() && outer == 1 {
            let tiles: u64 = product.segments.iter().map(|segment| tiling.groups(product, segment)).sum();
            let room = tuning::PARTIAL_BYTES / (4 * tiles * tiling.rows * tiling.columns);
            let most = (product.depth() / tuning::SPLIT_DEPTH).min(tuning::MOST_SPLITS).min(room);
            tiling.splits =
                (1..=most).min_by_key(|&splits| tiling.cost(tiles, splits, product.depth(), caps)).unwrap_or(1);
        }
        tiling
    }

    /// How long the busiest core takes, in quarters of the time that it needs for one value of one tile's depth.
    fn cost(&self, tiles: u64, splits: u64, depth: u64, caps: &Caps) -> u64 {
        let parts = (tiles * splits).div_ceil(caps.cores);
        // A core with fewer tiles than it has room for mostly waits.
        let last_wave = match parts % self.per_core {
            0 => 0,
            left => (4 * left).max(3 * self.per_core),
        };
        let quarters = 4 * (parts - parts % self.per_core) + last_wave;
        match splits {
            1 => quarters * depth,
            _ => {
                quarters * (depth.div_ceil(splits * self.step) * self.step + tuning::SPLIT_COST)
                    + 8 * tuning::SPLIT_COST
            }
        }
    }

    fn on_matrices(product: &Product, columns: u64, side: u64, caps: &Caps) -> Option<Self> {
        let tiles = if side < 16 { &tuning::SMALL_MATRIX_TILES[..] } else { &tuning::MATRIX_TILES };
        let mut fitting = tiles.iter().filter_map(|tile| Self::of_tile(product, tile, side, caps));
        fitting.clone().find(|tiling| tiling.columns >= columns).or_else(|| fitting.next_back())
    }

    /// None if it does not suit the weights, or the device has no room for it.
    fn of_tile(product: &Product, tile: &'static tuning::MatrixTile, side: u64, caps: &Caps) -> Option<Self> {
        let is_quantised = product.matrices().all(|matrix| matrix.format.is_quant());
        // A round of floats has four times as many loads already.
        let rounds = if is_quantised { tile.rounds } else { [1, 1] };
        let (rows, columns, round) = (tile.height * side, tile.width * side, 4 * side);
        let [step, input_depth] = rounds.map(|rounds| rounds * round);
        let subgroups: u64 = tile.subgroups.iter().product();
        let shared_bytes =
            2 * rows * (round + 8) + 2 * columns * (input_depth + 8) + 4 * subgroups * tile.batch * side * side;
        let threads = subgroups * caps.subgroup;
        let matrices = Some(Matrices { tile, input_depth });
        let fits =
            shared_bytes <= caps.shared_bytes && threads <= caps.max_threads && (is_quantised || tile.for_floats);
        fits.then_some(Self { rows, columns, step, round, threads, matrices, per_core: tile.per_core, splits: 1 })
    }

    fn in_registers(product: &Product, columns: u64, caps: &Caps) -> Self {
        let large =
            Self { rows: 128, columns: 128, step: 16, round: 16, threads: 256, matrices: None, per_core: 2, splits: 1 };
        let tiles: u64 = product.segments.iter().map(|segment| large.groups(product, segment)).sum();
        match columns {
            ..=32 => Self { rows: 64, columns: 32, step: 32, round: 32, ..large },
            65.. if 2 * tiles >= caps.cores => large,
            _ => Self { rows: 64, columns: 64, step: 32, round: 32, ..large },
        }
    }

    fn column_tiles(&self, product: &Product) -> u64 {
        let [columns, batches, outer] = product.columns;
        match product.ids {
            // Each expert may leave one tile part full, and so may the columns that have none.
            Some(_) => columns * batches / self.columns + (product.experts() + 1).min(columns * batches),
            None => columns.div_ceil(self.columns) * batches * outer,
        }
    }

    fn groups(&self, product: &Product, segment: &Segment) -> u64 {
        segment.tasks().div_ceil(self.rows / 2) * self.column_tiles(product) * self.splits
    }

    /// A launch with what `shaders/product/tile_columns.wgsl` reads.
    fn launch(&self, product: &Product, kernel: &'static str, threads: u64, lists: Option<&Tensor>) -> Launch {
        let mut launch = product.launch(kernel, threads);
        launch.option("tile_columns", self.columns).param("column_tiles", self.column_tiles(product));
        if let Some(lists) = lists {
            launch.reads_list("lists", lists, Access::Values);
        }
        launch
    }

    fn group_experts(&self, product: &Product, plan: &mut Plan) -> Result<Tensor, Declined> {
        let bins = (product.experts() + 1).next_power_of_two();
        require(8 * bins <= plan.caps.shared_bytes, "there are too many experts")?;
        let length = self.column_tiles(product) * (self.columns + 1);
        let lists = ScratchSpace::new(Scratch::Lists).tensor(I32, [length, 1, 1, 1]);
        let mut launch = self.launch(product, "group_experts", plan.caps.max_threads.min(tuning::MOST_THREADS), None);
        plan.launch(launch.option("bins", bins).writes("lists", &lists, Access::Words))?;
        Ok(lists)
    }

    /// Converts the input to f16 in a dispatch of its own, and lets `launch` read that.
    fn prepare_halves(
        &self,
        product: &Product,
        plan: &mut Plan,
        lists: Option<&Tensor>,
        launch: &mut Launch,
    ) -> Planned {
        let positions = self.column_tiles(product) * self.columns;
        let padded_depth = product.depth().next_multiple_of(self.step);
        let mut space = ScratchSpace::new(Scratch::Input);
        let pieces = space.tensor(F16, [padded_depth * positions, 1, 1, 1]);
        let factors = space.tensor(F32, [positions, 1, 1, 1]);
        let most_threads = plan.caps.max_threads.min(tuning::MOST_THREADS);
        let threads = (padded_depth / (4 * PREPARED_QUADS)).next_power_of_two().clamp(64, most_threads);
        // Only batches leave gaps between tiles, so other products share a kernel whatever their tile.
        let order = Self { columns: if product.is_batched() { self.columns } else { 1 }, ..*self };
        let mut prepare = order.launch(product, "prepare", threads, lists);
        prepare
            .groups(positions)
            .option("form", "halves")
            .option("share", PREPARED_QUADS)
            .param("padded_depth", padded_depth);
        match plan.take_over(&product.input) {
            Some(unfinished) => {
                unfinished.add_to(prepare.option("several_inputs", false));
                product.add_norms(&mut prepare);
            }
            None => product.add_input(&mut prepare),
        }
        plan.launch(prepare.writes("pieces", &pieces, Access::Vectors).writes("factors", &factors, Access::Values))?;

        launch.reads_list("pieces", &pieces, Access::Vectors).reads_list("factors", &factors, Access::Values);
        launch.param("padded_depth", padded_depth);
        Ok(())
    }

    pub fn lower(&self, product: &Product, plan: &mut Plan) -> Planned {
        if product.norm.as_ref().is_some_and(|norm| norm.kept.is_some() || self.matrices.is_none()) {
            return self.lower(&product.after_norm(plan)?, plan);
        }
        let lists = product.ids.map(|_| self.group_experts(product, plan)).transpose()?;
        let kernel = if self.matrices.is_some() { "matmat_matrices" } else { "matmat_registers" };
        let mut launch = self.launch(product, kernel, self.threads, lists.as_ref());
        launch.option("tile_rows", self.rows).option("step_depth", self.step).param("splits", self.splits);
        launch.option("round_depth", self.round).option("whole_steps", product.depth().is_multiple_of(self.step));
        if let Some(Matrices { tile, input_depth }) = self.matrices {
            let [_, column_subgroups, depth_subgroups] = tile.subgroups;
            launch.option("uses_matrices", true).option("run_quads", 4).option("input_depth", input_depth);
            launch.option("column_subgroups", column_subgroups).option("depth_subgroups", depth_subgroups);
            launch.option("batch", tile.batch).option("loads_ahead", tile.loads_ahead);
            self.prepare_halves(product, plan, lists.as_ref(), &mut launch)?;
        } else {
            let unrolled = if plan.caps.cores < tuning::CORES_THAT_UNROLL { 1 } else { tuning::UNROLLED_QUADS };
            product.add_input(launch.option("run_quads", 1).option("unrolled", unrolled));
        }
        if product.recurs {
            launch.specialise(VARYING);
        }
        product.add_weights(&mut launch);
        product.add_epilogues(&mut launch, |segment| self.groups(product, segment));
        plan.launch(launch.work(product.multiply_adds()))
    }
}
