# The board's ledger of calls, and a report, each brought to the same shape.

def finished: [.[] | select(.kind == "call")];

# Counts are of first instructions, not of hooks. A function that calls itself does so only directly.
def true_calls:
    (map(select(.kind == "entry") | {(.name): .count}) | add) as $entries
    | finished | group_by(.name) | map({
        name: .[0].name,
        count: $entries[.[0].name],
        self: (map(.self) | add),
        inclusive: (map(select(.caller != .name) | .inclusive) | add),
        longest: (map(.wall) | max)});

def reported_calls:
    .calls | sort_by(.name)
    | map({name, count, self: .total_self_cycles, inclusive: .total_inclusive_cycles, longest: .longest_cycles});

def edges: map(select(.kind == "begin" or .kind == "end"));

def busy:
    reduce edges[] as $edge ({open: 0, cycles: 0};
        (if .open > 0 then .cycles += $edge.cycle - .since else . end)
        | .since = $edge.cycle | .open += (if $edge.kind == "begin" then 1 else -1 end))
    | .cycles;

def operations: [edges | group_by(.id)[] | range(0; length; 2) as $i | .[$i + 1].cycle - .[$i].cycle];

def true_spans:
    map(select(.unit)) | group_by(.unit) | map({
        name: .[0].unit,
        count: (operations | length),
        busy: busy,
        mean: (operations | add / length | round),
        longest: (operations | max),
        counters: (map(select(.kind == "count")) | group_by(.name)
            | map({name: .[0].name, amount: (map(.amount) | add), whole: (map(.whole) | add)}))});

def reported_spans:
    .spans | sort_by(.name) | map({name, count, busy: .busy_cycles, mean: .mean_cycles, longest: .longest_cycles,
        counters: (.counters | sort_by(.name) | map({name, amount, whole: (.whole // 0)}))});

# The rows that are not in the truth, or have more than it under one of those keys.
def beyond($truth; keys):
    map(. as $row | ($truth | map(select(.name == $row.name))[0]) as $true
        | select($true == null or any(keys; $row[.] > $true[.])));
