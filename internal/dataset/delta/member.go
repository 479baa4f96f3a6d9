package delta

import "strings"

// A Member is a live file, with what a copy of its table needs to know.
type Member struct {
	File
	Table  *Definition
	Folder string // the table's, absolute and without links
	// Columns are the table's, as Definition.Columns gives them.
	Columns []string
}

// Root returns the folder of the table's copy, given where the file's copy is. It is empty or ends in a slash.
// A file that was found from inside its table has lost the start of its path, and the copy is then at the top.
func (m *Member) Root(rel string) string {
	if strings.HasSuffix(rel, "/"+m.Path) {
		return strings.TrimSuffix(rel, m.Path)
	}
	return ""
}

// Values has a value for each partition column. It is empty for a null, which a log may also leave out.
func (m *Member) Values() map[string]string {
	values := map[string]string{}
	for _, column := range m.Table.Metadata.PartitionColumns {
		values[column] = m.Partition[column]
	}
	return values
}
