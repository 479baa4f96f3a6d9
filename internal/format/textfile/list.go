package textfile

// A List is the punctuation of outputs whose rows do not simply follow each other, as in a JSON array.
type List struct {
	Open, Between string
}

// WriteAsList makes each output a list. EndLists then takes the place of Finish.
func (f *File) WriteAsList(list List) { f.list = list }

// lead writes what comes before the rows of a batch. A batch cannot prepare that,
// since it does not know whether an earlier one gave the output any row.
func (f *File) lead(output int) error {
	switch {
	case f.list == List{}:
		return nil
	case f.written[output]:
		return f.Write(output, []byte(f.list.Between))
	}
	return f.Write(output, []byte(f.list.Open))
}

// EndLists closes each output with the given text.
func (f *File) EndLists(end string) error {
	for output, written := range f.written {
		text := end
		if !written {
			text = f.list.Open + end
		}
		if err := f.Write(output, []byte(text)); err != nil {
			return err
		}
	}
	return nil
}

// separate ends the row before, if text has one.
func (f *File) separate(text []byte) []byte {
	if f.list.Between == "" || len(text) == 0 {
		return text
	}
	return append(text, f.list.Between...)
}
