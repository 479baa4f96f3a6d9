package hint

// The settings: fields of the jobs, of their options, and of the storage's.
const (
	Inputs        Option = "Inputs"
	FilesFrom     Option = "FilesFrom"
	Out           Option = "Out"
	Index         Option = "Index"
	Robots        Option = "Robots"
	Policy        Option = "Policy"
	Write         Option = "Write"
	ColumnPrefix  Option = "ColumnPrefix"
	URLColumn     Option = "URLColumn"
	TimeColumn    Option = "TimeColumn"
	IDColumn      Option = "IDColumn"
	TimeFormat    Option = "TimeFormat"
	CSVEscape     Option = "CSVEscape"
	AssumeTime    Option = "AssumeTime"
	TimeFromCrawl Option = "TimeFromCrawl"
	FetchedAt     Option = "FetchedAt"
	GroupBy       Option = "GroupBy"
	Measure       Option = "Measure"
	SkipEmpty     Option = "SkipEmpty"
	SkipBad       Option = "SkipBad"
	Overwrite     Option = "Overwrite"
	MaxUnknown    Option = "MaxUnknown"
	MaxStale      Option = "MaxStale"
	Shard         Option = "Shard"
	Memory        Option = "Memory"
	CrawlBase     Option = "CrawlBase"
	Top           Option = "Top"
	Rate          Option = "Rate"
	Contact       Option = "Contact"
	CacheDir      Option = "CacheDir"
	NoSignRequest Option = "NoSignRequest"
	RequesterPays Option = "RequesterPays"
	PathStyle     Option = "PathStyle"
	Profile       Option = "Profile"
	AllowPrivate  Option = "AllowPrivate"
)

// The operations.
const (
	AddToIndex Option = "pipeline.AddToIndex"
	MergeIndex Option = "pipeline.MergeIndex"
	Compact    Option = "robotsindex.Compact"
	Report     Option = "pipeline.Report"
	Fetch      Option = "pipeline.Fetch"
	FetchFirst Option = "pipeline.FetchFor"
	Run        Option = "pipeline.Run"
	Verify     Option = "pipeline.Verify"
	Diff       Option = "pipeline.Diff"
	ShowDraft  Option = `the Text of the policy "draft"`
)
