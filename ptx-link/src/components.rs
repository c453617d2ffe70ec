//! The strongly connected components of a graph.

/// Each comes after those that it leads to (Tarjan, with its own stack).
pub(crate) fn components(edges: &[Vec<usize>]) -> Vec<Vec<usize>> {
    const UNSEEN: usize = usize::MAX;
    const FINISHED: usize = usize::MAX - 1;
    // For an open node, the lowest position in `open` that it is known to reach.
    let mut lowest = vec![UNSEEN; edges.len()];
    let (mut open, mut path, mut components) = (Vec::new(), Vec::new(), Vec::new());
    for root in 0..edges.len() {
        let mut entering = (lowest[root] == UNSEEN).then_some(root);
        loop {
            if let Some(node) = entering.take() {
                lowest[node] = open.len();
                path.push((node, open.len(), edges[node].iter().peekable()));
                open.push(node);
            }
            let Some((node, position, successors)) = path.last_mut() else { break };
            match successors.peek().copied() {
                Some(&next) if lowest[next] == UNSEEN => entering = Some(next),
                Some(&next) => {
                    lowest[*node] = lowest[*node].min(lowest[next]);
                    successors.next();
                }
                None => {
                    if lowest[*node] == *position {
                        let component = open.split_off(*position);
                        component.iter().for_each(|&member| lowest[member] = FINISHED);
                        components.push(component);
                    }
                    path.pop();
                }
            }
        }
    }
    components
}

#[cfg(test)]
mod tests {
    use super::components;

    #[test]
    fn cycles_come_before_their_callers() {
        let edges = [vec![1, 4], vec![2], vec![3, 1], vec![], vec![3, 4]];
        assert_eq!(components(&edges), [vec![3], vec![1, 2], vec![4], vec![0]]);
    }
}
