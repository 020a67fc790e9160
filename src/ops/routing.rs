//! Chooses each token's experts and their shares, alone or ahead of the product that needs them.

use crate::graph::Tensor;
use crate::plan::{Access, Launch, Plan, Planned, require};

/// What the sum of the chosen weights goes through before it divides them.
#[derive(Clone, Copy, Debug)]
pub struct Normalise {
    pub shift: f32,
    pub least: f32,
    pub most: f32,
}

#[derive(Clone, Debug)]
pub struct Routing {
    pub logits: Tensor,
    pub activation: &'static str,
    pub bias: Option<Tensor>,
    pub order: Tensor,
    pub used: u64,
    pub late_soft_max: bool,
    pub normalise: Option<Normalise>,
    pub scale_and_shift: [f32; 2],
    pub shares: Tensor,
}

impl Routing {
    /// A thread for each expert.
    pub fn lanes(&self) -> u64 {
        self.logits.shape[0].next_power_of_two().max(32)
    }

    /// The workgroup memory that it takes at most.
    pub fn shared_bytes(&self, threads: u64, subgroup: u64) -> u64 {
        4 * self.lanes() + 8 * threads / subgroup + 64
    }

    /// Adds what `shaders/lib/routing.wgsl` reads.
    pub fn add_to(&self, launch: &mut Launch) -> Planned {
        require(self.lanes() <= launch.threads, "there are more experts than threads")?;
        launch.option("route_lanes", self.lanes()).option("activation", self.activation);
        launch.option("late_soft_max", self.late_soft_max).option("normalise", self.normalise.is_some());
        launch.param("candidates", self.logits.shape[0]).param("used", self.used);
        launch.param("share_scale", self.scale_and_shift[0]).param("share_shift", self.scale_and_shift[1]);
        if let Some(Normalise { shift, least, most }) = self.normalise {
            launch.param("sum_shift", shift).param("least_sum", least).param("most_sum", most.min(f32::MAX));
        }
        if let Some(bias) = &self.bias {
            launch.reads_list("bias", bias, Access::Values);
        }
        launch.last_axis(1).reads("logits", &self.logits, Access::Values).writes("order", &self.order, Access::Words);
        launch.last_axis(0).writes("shares", &self.shares, Access::Values);
        Ok(())
    }

    pub fn lower(&self, plan: &mut Plan) -> Planned {
        let mut launch = Launch::new("route", self.lanes().min(plan.caps.max_threads));
        self.add_to(launch.groups(self.logits.shape[1]))?;
        plan.launch(&launch)
    }
}
