// One round of PageRank, after step.cypher has passed each node's rank along its edges. What no edge carried
// (the undamped part, and the rank of nodes without a way out) is spread like the restart.
//
// $damping = 0.85
// $node = [1, 2]                every node, as `n`
// $inflow = [0.0, 0.5]          what step.cypher brought to each
// $restart = [0.5, 0.5]         where a walk starts again; sums to 1
WITH reduce(total = 0.0, inflow IN $inflow | total + inflow) AS carried
RETURN $node AS node,
       [place IN range(0, size($node) - 1) | $damping * $inflow[place] + (1 - $damping * carried) * $restart[place]] AS rank
