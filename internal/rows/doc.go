// Package rows holds the plain types that the stages of a run hand each other. It imports none of the stages.
package rows
