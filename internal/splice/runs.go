package splice

// The two inner loops, which runs_amd64.s has in assembly too. Both forms give the same results.

// decodeRunGo decodes elements up to d.stop. It ends early at a long literal, and at a copy that overlaps itself or
// starts before the block. It may write anything to the bytes that are not decoded yet.
func decodeRunGo(d *decoder) {
	const short = 16
	packed := d.packed
	plain := d.plain
	at := d.at
	reach := d.reach
	for at.packed < d.stop.packed && at.plain < d.stop.plain {
		stored := (*[margin]byte)(packed[at.packed:])
		tag := stored[0]
		offset := le.Uint32(stored[1:])&tags.mask[tag] | tags.high[tag]
		source := at.plain - int(offset)
		if offset < tags.least[tag] || source < 0 {
			break
		}
		reach = min(reach, source)

		// An index chooses between the two, since a branch would often be mispredicted.
		sources := [2]*[maxCopy]byte{(*[maxCopy]byte)(stored[1:]), (*[maxCopy]byte)(plain[source:])}
		from := sources[(tag|tag>>1)&1]
		to := (*[maxCopy]byte)(plain[at.plain:])
		length := int(tags.length[tag])
		if length <= short {
			*(*[short]byte)(to[:]) = [short]byte(from[:])
		} else {
			copy(to[:length], from[:])
		}
		at.packed += int(tags.size[tag])
		at.plain += length
	}
	d.at = at
	d.reach = reach
}

// A shifter corrects the offsets of the elements in a kept range. No element changes its size, since offsets only fall.
type shifter struct {
	packed  []byte
	patched []byte  // starts as a copy of packed from at.packed on, with a margin
	removed []int32 // see editor.removed
	here    int     // the bytes removed before this range
	at      position
	// shiftRun takes the elements that start before stop.packed and end by stop.plain.
	stop position

	// doubts[:doubted] are the elements whose source has no count in removed. Their patched form is worthless.
	doubts  *[stretchSize + 1]position
	doubted int
}

// shiftRunGo goes on up to s.stop, or to a long literal. The caller leaves a margin at the end of s.packed, and gives
// it one stretch at most.
func shiftRunGo(s *shifter) {
	at := s.at
	doubted := 0
	for at.packed < s.stop.packed {
		word := le.Uint64(s.packed[at.packed:])
		tag := byte(word)
		length := int(tags.length[tag])
		if length == 0 || at.plain+length > s.stop.plain {
			break
		}

		offset := uint32(word>>8)&tags.mask[tag] | tags.high[tag]
		removed := s.removed[(at.plain-int(offset))>>granuleBits]
		s.doubts[doubted] = at
		doubted += int(uint32(removed) >> 31)

		change := offset ^ (offset + uint32(removed) - uint32(s.here))
		word ^= uint64(change&tags.mask[tag])<<8 | uint64(change>>3&tags.inTag[tag])
		le.PutUint64(s.patched[at.packed-s.at.packed:], word)
		at.packed += int(tags.size[tag])
		at.plain += length
	}
	s.at = at
	s.doubted = doubted
}
