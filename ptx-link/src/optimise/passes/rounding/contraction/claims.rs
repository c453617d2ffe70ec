//! What a prediction says of the machine code, so that ptxas can confirm it.

use std::collections::{BTreeMap, BTreeSet};

use cubin::Arithmetic;
use rustc_hash::FxHashMap;

use super::{Fusion, Predictor, Use, is_quotient, is_sum, number};

/// What ptxas makes of one instruction, in all its copies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Claim {
    /// A sum that is fused.
    Fused,
    /// A sum that takes a product, and is not fused.
    Added,
    /// Any other sum. It may vanish.
    NotFused,
    /// A product that is computed.
    Multiplied,
    /// A product that is left only in its sums.
    Absorbed,
}

/// Each claim of a function, with the lines of the instructions that it is about.
pub(crate) type Claims = Vec<(Claim, Vec<u32>)>;

impl Claim {
    /// Whether it fits the machine instructions that come from the instruction.
    pub(crate) fn holds(self, found: &BTreeSet<Arithmetic>) -> bool {
        match self {
            Self::Fused => found.iter().eq([&Arithmetic::MultiplyAdd]),
            Self::Added => found.iter().eq([&Arithmetic::Add]),
            Self::NotFused => !found.contains(&Arithmetic::MultiplyAdd),
            Self::Multiplied => !found.is_empty() && Self::NotFused.holds(found),
            Self::Absorbed => found.is_empty(),
        }
    }
}

impl Predictor<'_, '_> {
    /// Each claim, with the instructions that it is about. `products` are those that may reach a sum, with their uses.
    /// `None` if the claims would fit other fusions too.
    pub(super) fn claims(
        &self,
        products: &BTreeMap<usize, Vec<Use>>,
        candidates: &BTreeMap<usize, Vec<Use>>,
        fusions: &BTreeMap<usize, Fusion>,
    ) -> Option<Vec<(Claim, Vec<usize>)>> {
        let sums = self.routine.numbered_ops().filter(|(_, op)| is_sum(op));
        let mut claims = BTreeMap::from_iter(sums.map(|(at, _)| (at, Claim::NotFused)));
        let is_absorbed = |product: usize| {
            let takes = |it: &Use| fusions.get(&it.at).is_some_and(|it| it.product == product);
            products[&product].iter().all(takes)
        };
        let divides = |at: usize| self.routine.code[at].op().is_some_and(is_quotient);
        for (&product, uses) in products {
            for sum in uses.iter().filter(|it| it.is_addend()) {
                let fused = fusions.get(&sum.at).map(|it| it.product);
                // Where both of a sum's products are computed too, nothing shows which of them is fused.
                // A quotient leaves products either way, so only a rival with no other use shows that it is.
                let may_be_computed = |it: usize| {
                    !is_absorbed(it)
                        || divides(it)
                            && (divides(product) || self.is_scaling(product) || uses.len() > 1)
                };
                let is_hidden =
                    fused.is_some_and(may_be_computed) && !candidates.contains_key(&product);
                if is_hidden && self.is_checked {
                    return None;
                }
                claims.insert(sum.at, if fused.is_some() { Claim::Fused } else { Claim::Added });
            }
            match is_absorbed(product) {
                // A quotient takes further products to scale it.
                _ if divides(product) => {}
                true => _ = claims.insert(product, Claim::Absorbed),
                // The product before it may do the scaling.
                false if self.is_scaling(product) => {}
                false => _ = claims.insert(product, Claim::Multiplied),
            }
        }
        Some(self.group_twins(claims))
    }

    /// Of the instructions that compute the same, ptxas may keep just one.
    fn group_twins(&self, claims: BTreeMap<usize, Claim>) -> Vec<(Claim, Vec<usize>)> {
        let (mut groups, mut known) = (Vec::<(_, Vec<_>)>::new(), FxHashMap::default());
        let mut first_results = FxHashMap::default();
        for (at, claim) in claims {
            let Some(op) = self.routine.code[at].op() else { continue };
            let operands = [1, 2].map(|at| match number(op, at, self.values, self.context) {
                Some(number) => (None, number.to_bits()),
                None => {
                    (op.operands[at].local().map(|id| *first_results.get(&id).unwrap_or(&id)), 0)
                }
            });
            let (key, result) = ((claim, op.mnemonic, operands), op.operands[0].local());
            let &mut (group, first) = known.entry(key).or_insert((groups.len(), result));
            groups.resize(groups.len().max(group + 1), (claim, Vec::new()));
            groups[group].1.push(at);
            first_results.extend(result.zip(first));
        }
        groups
    }
}
