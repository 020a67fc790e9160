//! Values that affect speed alone. They were measured on an H100 with Llama and Qwen shapes.

use crate::caps::Caps;

/// The workgroup of kernels that have no reason for another.
pub const THREADS: u64 = 256;
/// That of kernels with fewer workgroups than there are cores.
pub const MOST_THREADS: u64 = 1024;

/// What a workgroup rearranges when weights are packed.
pub const REPACK_BYTES: u64 = 8 << 10;

/// From this many tokens on, an op repays uploading its weights from host memory.
pub const OFFLOAD_TOKENS: u64 = 32;

/// The dispatches in each submission. The first is short so that the GPU starts early, and the last size repeats.
pub const FRESH_CHUNKS: &[usize] = &[12, 24, 48];
/// The same when the commands are recorded ahead of time, and a long submission is as quick to make as a short one.
pub const PRERECORDED_CHUNKS: &[usize] = &[512];

/// The multiply-adds in one submission. Drivers reset a device that is busy with one for 2 s, and this takes a tenth
/// of that on a core that does only 5 billion a second.
pub fn most_work(caps: &Caps) -> u64 {
    caps.cores << 30
}
/// How many multiply-adds on cooperative matrices count as one, and how many a byte of an operand counts as.
pub const MATRIX_SPEEDUP: u64 = 16;
pub const BYTE_WORK: u64 = 16;

/// Copying this much takes about as long as one more dispatch.
pub const BRIDGE_BYTES: u64 = 8 << 20;

/// An estimate: up to this many values, one dispatch that joins two tensors beats a quicker copy of each.
pub const SMALL_JOIN: u64 = 256 << 10;

/// Ops work in parts where a whole operand would need more scratch memory than this.
pub const SCRATCH_BYTES: u64 = 96 << 20;

/// A row is shared out between workgroups if each of its threads would take more quads than this.
pub const ROW_QUADS: u64 = 4;

/// Mat-vec. A core runs this many threads, each with one unit of two rows in flight: more in flight was no faster.
pub const MATVEC_THREADS: u64 = 1024;
/// Columns that share one reading of the weights. With more, the sums no longer fit in registers.
pub const MATVEC_BLOCK: u64 = 4;
/// Up to this many readings cost less than a dispatch that converts the input, as the later ones come from the cache.
pub const MATVEC_READINGS: u64 = 2;
/// The most columns for which mat-vec beats tiles on matrices, and tiles in registers.
pub const MATVEC_COLUMNS: [u64; 2] = [8, 24];
/// With fewer heads than one for this many cores, giving each workgroup a head costs more than another dispatch.
pub const CORES_PER_HEAD: u64 = 4;
/// Until experts are chosen this often on average, grouping their columns saves too little reading.
pub const MATVEC_EXPERT_COLUMNS: u64 = 2;

/// An estimate: up to this many multiply-adds, a tile in registers is done before the input is converted for matrices.
/// It affects accuracy too, as registers do not round the input.
pub const TINY_PRODUCT: u64 = 128 << 10;

/// A tile of a product on cooperative matrices. Sizes count matrices.
pub struct MatrixTile {
    pub height: u64,
    pub width: u64,
    /// Subgroups down and across the tile, and along the depth.
    pub subgroups: [u64; 3],
    /// For quantised weights: rounds of four matrices' depth that are loaded at a time, and that the input is
    /// staged at a time.
    pub rounds: [u64; 2],
    /// How many run on a core at once. NVIDIA's driver seems to give them 100 KiB of workgroup memory in all.
    pub per_core: u64,
    /// The matrices of sums that a subgroup hands over at a time. More are quicker, and take more of that memory.
    pub batch: u64,
    /// Whether a step's loads are issued during the one before. That pays where few subgroups hide each other's waiting.
    pub loads_ahead: bool,
    /// Whether it suits weights that are floats too.
    pub for_floats: bool,
}

const NARROW: MatrixTile = MatrixTile {
    height: 4,
    width: 1,
    subgroups: [2, 1, 2],
    rounds: [4, 4],
    per_core: 4,
    batch: 1,
    loads_ahead: false,
    for_floats: true,
};
const WIDE: MatrixTile = MatrixTile {
    height: 8,
    width: 8,
    subgroups: [2, 2, 1],
    rounds: [1, 1],
    per_core: 2,
    batch: 2,
    loads_ahead: true,
    for_floats: true,
};

/// Narrowest first, and then best first.
#[rustfmt::skip]
pub const MATRIX_TILES: [MatrixTile; 6] = [
    NARROW,
    MatrixTile { height: 8, width: 2, subgroups: [4, 1, 2], rounds: [4, 2], per_core: 2, batch: 2, for_floats: false, ..NARROW },
    MatrixTile { width: 2, rounds: [4, 2], ..NARROW },
    MatrixTile { width: 4, subgroups: [4, 2, 1], rounds: [4, 1], loads_ahead: false, ..WIDE },
    MatrixTile { height: 8, width: 4, subgroups: [2, 2, 1], rounds: [2, 1], per_core: 3, ..NARROW },
    WIDE,
];
/// For matrices with a side of 8, which so far only software adapters have. They compile large tiles very slowly.
pub const SMALL_MATRIX_TILES: [MatrixTile; 2] =
    [MatrixTile { width: 2, rounds: [2, 2], ..NARROW }, MatrixTile { height: 4, width: 4, rounds: [2, 1], ..WIDE }];
/// The quads of depth in one turn of the loop of a tile in registers. Software adapters, which have fewer cores than
/// the second, take one: they would compile more very slowly.
pub const UNROLLED_QUADS: u64 = 4;
pub const CORES_THAT_UNROLL: u64 = 8;
/// A share of a split depth has at least this many values, and there are at most this many shares.
pub const SPLIT_DEPTH: u64 = 256;
pub const MOST_SPLITS: u64 = 16;
/// What storing and adding up a share's sums costs, as values of depth; and the memory that they may take.
pub const SPLIT_COST: u64 = 200;
pub const PARTIAL_BYTES: u64 = 48 << 20;

/// The multiply-adds for each core that repay the dispatches which lay a convolution out for matrices.
pub const CONVOLUTION_WORK: u64 = 2 << 20;

/// Attention. Queries on one cache that fill a tile of matrices.
pub const MATRIX_QUERIES: u64 = 64;
/// Estimates for wide heads. The tokens, or the heads on one cache, that fill a product's tile; the scores for each
/// core that repay the dispatches; and how many times quicker products are, though they cannot skip hidden keys.
pub const PRODUCT_QUERIES: u64 = 16;
pub const PRODUCT_SCORES: u64 = 1024;
pub const PRODUCT_SPEEDUP: u64 = 8;
/// Up to this many keys, waiting counts for more than bytes: heads are spread out, and the keys are not.
pub const SHORT_CONTEXT: u64 = 512;
/// Workgroups for each core when the keys are shared out: on vectors, and on matrices.
pub const ATTENTION_GROUPS: [u64; 2] = [2, 3];
/// The small workgroups that a core runs at once, when many queries each have a short context.
pub const SMALL_ATTENTION_GROUPS: u64 = 4;
/// The heads that one workgroup has registers for, if a lane holds one unit of each.
pub const ATTENTION_HEADS: u64 = 8;
