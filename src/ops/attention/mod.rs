//! Flash attention: a kernel for few queries, one for many, and a merge for when the keys are shared out.

mod products;

use std::ops::Range;

use super::rows::add_alibi;
use crate::caps::Caps;
use crate::graph::format::{BF16, F32};
use crate::graph::{NodeRef, Scratch, Tensor};
use crate::plan::windows::{Window, chunks};
use crate::plan::{Access, Declined, Launch, Plan, Planned, ScratchSpace, require, tuning};

/// What changes as a model's context grows.
#[rustfmt::skip]
const VARYING: &[&str] = &[
    "keys", "split_keys", "splits", "all_splits", "first_split", "last_row", "k", "v", "mask", "key_rows", "partial",
];

/// Wider heads leave the kernel on matrices no registers.
const WIDEST_ON_MATRICES: u64 = 256;

/// One window of the op. Its axes are those of `q`: value, token, head and sequence.
struct Attention<'a> {
    node: NodeRef<'a>,
    q: Tensor,
    k: Tensor,
    v: Tensor,
    mask: Option<Tensor>,
    sinks: Option<Tensor>,
    key_rows: Option<Tensor>,
    dst: Tensor,
    first_head: u64,
}

/// A kernel, and how its work divides.
struct Method {
    launch: Launch,
    /// Workgroups for each share of the keys.
    groups: u64,
    /// Shares are multiples of this many keys.
    key_step: u64,
    shares: u64,
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

impl<'a> Attention<'a> {
    fn whole(node: NodeRef<'a>) -> Self {
        let [q, k, v] = [0, 1, 2].map(|index| node.input(index));
        let [mask, sinks, key_rows] = [3, 4, 5].map(|index| node.optional_input(index));
        Self { node, q, k, v, mask, sinks, key_rows, dst: node.tensor, first_head: 0 }
    }

    fn part(&self, window: &Window) -> Result<Self, Declined> {
        Ok(Self {
            node: self.node,
            q: window.along(&self.q, 1..4),
            k: window.of_shared(&self.k)?,
            v: window.of_shared(&self.v)?,
            mask: self.mask.map(|mask| window.of_repeated(&mask, 1..4)).transpose()?,
            sinks: self.sinks.map(|sinks| sinks.slice(0, window.range(2))),
            key_rows: self.key_rows.map(|rows| rows.slice(1, window.range(3))),
            dst: self.dst.slice(1, window.range(2)).slice(2, window.range(1)).slice(3, window.range(3)),
            first_head: self.first_head + window.origin[2],
        })
    }

    fn keys(&self) -> u64 {
        self.key_rows.map_or(self.k.shape[1], |rows| rows.shape[0])
    }

    /// How many neighbouring heads read the same keys and values.
    fn sharing(&self) -> u64 {
        gcd(self.q.shape[2] / self.k.shape[2], self.q.shape[2] / self.v.shape[2])
    }

    /// Whether there are queries enough for matrices, and the caches' values fit their f16.
    fn fills_matrices(&self) -> bool {
        let fits_halves = ![self.k.format, self.v.format].iter().any(|format| [F32, BF16].contains(format));
        fits_halves && self.q.shape[1] * self.sharing() >= tuning::MATRIX_QUERIES
    }

    fn on_matrices(&self, caps: &Caps) -> Option<Method> {
        let side = caps.matrix?;
        let [key_size, tokens, heads, sequences] = self.q.shape;
        let sizes = [key_size, self.v.shape[0]];
        let queries = tokens * self.sharing();
        if !self.fills_matrices() || sizes.iter().any(|&size| size % 8 != 0 || size > WIDEST_ON_MATRICES) {
            return None;
        }
        let width = sizes[0].max(sizes[1]).next_multiple_of(side);
        let fits = |&[rows, keys]: &[u64; 2]| {
            rows * (2 * (width + 8) + 4 * (keys + 4) + 2 * (keys + 8)) + 4 * keys + 32 <= caps.shared_bytes
        };
        let divide = |rows: u64| {
            let groups = queries.div_ceil(rows) * (heads / self.sharing()) * sequences;
            let shares = (tuning::ATTENTION_GROUPS[1] * caps.cores / groups).min(self.keys() / tuning::SHORT_CONTEXT);
            (groups, shares.max(1))
        };
        // Fewer keys at a time cost less than fewer queries, which share the loading of them, if no core is left idle.
        let pays = |&[rows, keys]: &[u64; 2]| {
            let (groups, shares) = divide(rows);
            keys == rows || groups * shares >= caps.cores
        };
        let most = side / 4;
        let tiles = [[most, most], [most, most / 2], [2, 2], [1, 1]].map(|tile| tile.map(|matrices| matrices * side));
        let [rows, keys] = tiles.into_iter().filter(pays).find(fits)?;
        let (groups, shares) = divide(rows);
        let mut launch = Launch::new("attention_matrices", rows / side * caps.subgroup);
        launch.option("uses_matrices", true).option("tile_keys", keys).param("sharing", self.sharing());
        // Too few tiles would leave most cores idle.
        (2 * groups * shares >= caps.cores).then_some(Method { launch, groups, key_step: keys, shares })
    }

    fn on_vectors(&self, caps: &Caps) -> Method {
        let units = self.q.shape[0].max(self.v.shape[0]).div_ceil(8);
        let widest = units.next_power_of_two().min(32);
        let lanes = widest.min(caps.subgroup.max(widest / 2)).max(4);
        let turns = units.div_ceil(lanes);
        let queries = self.q.rows();

        // Heads that share a workgroup share a mask too, and each needs registers.
        let one_mask = self.mask.is_none_or(|mask| mask.shape[2] == 1);
        let most_heads = if one_mask { (tuning::ATTENTION_HEADS / turns).max(1) } else { 1 };
        let counts = (1..=most_heads).filter(|count| self.sharing().is_multiple_of(*count));
        let most_heads = counts.clone().next_back().unwrap_or(1);
        let short = self.keys() <= tuning::SHORT_CONTEXT;
        let groups_within = |most: u64| counts.clone().find(|count| short && queries / count <= most);
        let alone = groups_within(caps.cores);
        // Where workgroups must share a core, small ones all start at once.
        let crowded = groups_within(tuning::SMALL_ATTENTION_GROUPS * caps.cores).filter(|_| alone.is_none());
        let heads = alone.or(crowded).unwrap_or(most_heads);

        let roomy = heads * turns <= 2 && caps.shared_bytes >= 32 << 10;
        let threads = match crowded {
            Some(_) if queries / heads > 2 * caps.cores => tuning::THREADS / 2,
            None if roomy => caps.max_threads.min(2 * tuning::THREADS),
            _ => tuning::THREADS,
        };
        let mut launch = Launch::new("attention_vectors", threads);
        launch.option("lanes", lanes).option("heads", heads);
        // What is left once the teams' states, and sums across teams without subgroups, have their room.
        let spare =
            caps.shared_bytes - 8 * heads * threads / lanes - if lanes > caps.subgroup { 16 * threads } else { 0 };
        launch.option("most_slots", (spare / (32 * threads)).min(4));
        if self.q.shape[1] == 1 {
            launch.specialise(VARYING);
        }
        let (groups, key_step) = (queries / heads, 4 * threads / lanes);
        let shares =
            if short { 1 } else { (tuning::ATTENTION_GROUPS[0] * caps.cores / groups).min(self.keys() / key_step) };
        Method { launch, groups, key_step, shares }
    }

    /// Adds what `shaders/attention/common.wgsl` reads, for a range of the keys.
    fn add_to(&self, launch: &mut Launch, keys: &Range<u64>) {
        let [scale, max_bias, soft_cap] = [0, 1, 2].map(|index| self.node.float_param(index));
        let [key_size, tokens, heads, sequences] = self.q.shape;
        launch.option("key_size", key_size).option("value_size", self.v.shape[0]).option("run_quads", 1);
        launch.option("soft_cap", soft_cap != 0.0);
        launch.param("scale", if soft_cap == 0.0 { scale } else { scale / soft_cap }).param("soft_cap", soft_cap);
        launch.param("tokens", tokens).param("heads", heads).param("keys", keys.end - keys.start);
        add_alibi(launch, max_bias, self.node.input(0).shape[2], self.first_head);
        launch.reads("q", &self.q, Access::Quads);
        for (name, sharing, cache) in [("k", "k_sharing", &self.k), ("v", "v_sharing", &self.v)] {
            let cache = if self.key_rows.is_some() { *cache } else { cache.slice(1, keys.clone()) };
            launch
                .reads(name, &cache, Access::Units)
                .param(sharing, [heads / cache.shape[2], sequences / cache.shape[3]]);
        }
        if let Some(mask) = self.mask {
            launch.reads("mask", &mask.slice(0, keys.clone()), Access::Quads);
            launch.param("mask_batches", [mask.shape[2], mask.shape[3]]);
        }
        if let Some(sinks) = &self.sinks {
            launch.reads_list("sinks", sinks, Access::Values);
        }
        if let Some(rows) = &self.key_rows {
            launch.reads("key_rows", rows, Access::Values).param("last_row", self.k.shape[1] - 1);
        }
    }

    fn lower(&self, plan: &mut Plan) -> Planned {
        let method = self.on_matrices(plan.caps).unwrap_or_else(|| self.on_vectors(plan.caps));
        let share_keys = self.keys().div_ceil(method.shares.max(1)).next_multiple_of(method.key_step);
        let widest = if self.k.strides[1] > self.v.strides[1] { &self.k } else { &self.v };
        let windows: Vec<_> = match self.key_rows {
            Some(_) => std::iter::once(0..self.keys()).collect(),
            None => chunks(widest, 1, plan.caps).collect(),
        };
        let shares_of = |keys: &Range<u64>| (keys.end - keys.start).div_ceil(share_keys);
        let shares: u64 = windows.iter().map(shares_of).sum();
        let [value_size, heads, tokens, sequences] = self.dst.shape;
        let partial = ScratchSpace::new(Scratch::Partial)
            .tensor(F32, [value_size.next_multiple_of(4) + 4, heads, tokens, sequences * shares]);

        let mut first_share = 0;
        for keys in &windows {
            let mut launch = method.launch.clone();
            launch.groups(method.groups * shares_of(keys)).param("splits", shares_of(keys));
            self.add_to(launch.param("split_keys", share_keys).param("first_split", first_share), keys);
            if shares == 1 {
                launch.writes("dst", &self.dst, Access::Quads);
            } else {
                launch.writes("partial", &partial, Access::Quads).param("all_splits", shares);
            }
            plan.launch(launch.work(self.q.rows() * (keys.end - keys.start) * (self.q.shape[0] + value_size)))?;
            first_share += shares_of(keys);
        }
        if shares == 1 {
            return Ok(());
        }
        let lanes = if shares > 8 { 16 } else { 4 };
        plan.launch(
            Launch::new("attention_merge", tuning::THREADS)
                .items(value_size.div_ceil(4) * self.dst.rows() * lanes)
                .option("joiners", lanes)
                .param("shape", self.dst.shape)
                .param("all_splits", shares)
                .reads("partial", &partial, Access::Quads)
                .writes("dst", &self.dst, Access::Quads),
        )
    }
}

pub fn lower(plan: &mut Plan, node: NodeRef) -> Planned {
    let [q, k, v] = [0, 1, 2].map(|index| node.input(index));
    require(q.format.is_float() && k.format.is_decodable() && v.format.is_decodable(), "a format has no decoder")?;
    require([k, v].iter().all(Tensor::has_contiguous_rows) && !k.is_empty(), "the caches need contiguous rows")?;
    require(q.shape[0].max(v.shape[0]) <= 1024, "heads have at most 1024 values")?;
    let whole = Attention::whole(node);
    if whole.suits_products(plan.caps) && plan.attempt(|plan| whole.by_products(plan)).is_ok() {
        return Ok(());
    }
    plan.in_windows(q.shape, 1, |plan, window| {
        whole.part(window)?.lower(plan).map_err(|reason| match reason {
            // Fewer tokens would not make a cache smaller.
            Declined::TooLarge { operand: operand @ ("k" | "v"), axis: 1 } => Declined::TooLarge { operand, axis: 2 },
            Declined::TooLarge { operand: operand @ ("dst" | "partial"), axis: 2 } => {
                Declined::TooLarge { operand, axis: 1 }
            }
            reason => reason,
        })
    })
}
