//! The rules, one to a file.

mod bank_conflict;
mod divergent_barrier;
mod divergent_collective;
mod double_precision;
mod ignored_launch_bounds;
mod impossible_launch_bounds;
mod large_cluster;
mod local_memory;
mod malformed_lint_comment;
mod maybe_out_of_bounds_access;
mod maybe_uninitialised_register;
mod misaligned_access;
mod missing_proxy_fence;
mod missing_wgmma_fence;
mod needless_target;
mod needless_version;
mod non_ascii_comment;
mod out_of_bounds_access;
mod partial_warp;
mod renamed_target;
mod self_referential_initialiser;
mod shared_memory_race;
mod underaligned_variable;
mod uninitialised_register;
mod unreachable_code;
mod unused_label;
mod unused_parameter;
mod unused_result;
mod unused_symbol;
mod unused_variable;
mod wrong_state_space;

use super::Rule;

pub(super) const ALL: &[&Rule] = &[
    &uninitialised_register::RULE,
    &divergent_barrier::RULE,
    &divergent_collective::RULE,
    &shared_memory_race::RULE,
    &misaligned_access::RULE,
    &underaligned_variable::RULE,
    &out_of_bounds_access::RULE,
    &wrong_state_space::RULE,
    &missing_proxy_fence::RULE,
    &missing_wgmma_fence::RULE,
    &impossible_launch_bounds::RULE,
    &non_ascii_comment::RULE,
    &self_referential_initialiser::RULE,
    &renamed_target::RULE,
    &malformed_lint_comment::RULE,
    &maybe_uninitialised_register::RULE,
    &maybe_out_of_bounds_access::RULE,
    &unreachable_code::RULE,
    &unused_result::RULE,
    &unused_label::RULE,
    &unused_variable::RULE,
    &unused_parameter::RULE,
    &unused_symbol::RULE,
    &local_memory::RULE,
    &double_precision::RULE,
    &partial_warp::RULE,
    &ignored_launch_bounds::RULE,
    &bank_conflict::RULE,
    &needless_version::RULE,
    &needless_target::RULE,
    &large_cluster::RULE,
];
