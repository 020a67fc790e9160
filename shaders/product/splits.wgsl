// Adds up the shares of a split depth for the column at `place`, into `total`. `load` reads from the offset `row`.
// The loads have no branch between them, so they are in flight together.
#macro add_splits(total, place, load)
#for split in range(most_splits)
    {
        let row = sums_offset(vec4(0, {{ place }} + vec3(0, 0, min({{ split }}, p.splits - 1))));
        {{ total }} = select({{ total }}, {{ total }} + {{ load }}, {{ split }} < p.splits);
    }
#endfor
#endmacro
