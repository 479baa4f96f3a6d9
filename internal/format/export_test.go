package format

import "testing"

// A Sample is a way to make a corpus file, for the tests that run whole jobs and so lie outside this package.
type Sample struct {
	Format, Name string
	Make         func(t *testing.T, urls []string) []byte
}

// Samples has every format that holds a table, under each compression that it takes.
func Samples() []Sample {
	var samples []Sample
	for _, format := range all {
		if format.Open == nil {
			continue
		}
		for _, name := range namesOf(format) {
			s := subject{fixture: fixtures[format.Name], kind: Detect(name)}
			samples = append(samples, Sample{Format: format.Name, Name: name, Make: s.file})
		}
	}
	return samples
}
