package pq

// Narrow implements table.Grouped.
func (r *Reader) Narrow(rows []int64) {
	var wanted []rowGroup
	var end, skipped int64
	for _, g := range r.footer.groups {
		end += g.rows
		if len(rows) == 0 || rows[0] >= end {
			skipped += g.rows
			continue
		}
		for len(rows) > 0 && rows[0] < end {
			rows = rows[1:]
		}
		g.skipped = skipped
		wanted = append(wanted, g)
	}
	r.footer.groups = wanted
	r.footer.rows -= skipped
}

// CostOfRows implements table.Grouped. It counts the planned columns, and the footer's part on each column.
func (r *Reader) CostOfRows(rows int) int64 {
	var columns, footer int64
	for i := range r.footer.groups {
		g := &r.footer.groups[i]
		stored, _ := g.bytesOf(r.needed)
		columns += stored
		for _, c := range g.chunks {
			footer += int64(len(c.meta))
		}
	}
	if groups := len(r.footer.groups); rows < groups {
		columns = columns / int64(groups) * int64(rows)
	}
	return footer + columns
}
