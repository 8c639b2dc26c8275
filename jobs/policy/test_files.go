package policy

// defaultTestFiles are the usual names of tests and their data. A file with another name may still be one: the checks
// also learn from what the runners report.
func defaultTestFiles() []string {
	return []string{
		"**/{test,tests,Test,Tests,_test,_tests,__tests__,testsuite,unittests,e2e,cypress}/*",
		"**/*{.,_,-}{test,tests,Test,Tests,UnitTests,IntegrationTests,Specs}/*",
		"**/src/{androidTest,integrationTest,testFixtures,commonTest,jvmTest}/*",
		"**/{testdata,test_data,test-data,fixtures,__fixtures__,golden,__snapshots__,snapshots,__mocks__}/*",
		"**/*.{snap,golden,expected,feature,bats,phpt,t}",
		"**/*{.,_,-}{test,spec,cy,e2e}.{js,jsx,cjs,mjs,ts,tsx,cts,mts}",
		"**/{test,test-*}.{js,cjs,mjs,ts,cts,mts}",
		"**/{tests,conftest}.py",
		"**/{tests,*_tests}.rs",
		"**/*_test.{go,py,rs,rb,exs,dart,lua,zig,clj,php}",
		"**/test_*.{py,rb,lua,pl}",
		"**/{test,tests,test_*,test-*,*_test,*_tests,*-test,*_unittest,*.test}.{c,cc,cpp,cxx}",
		"**/*{Test,Tests,IT}.{java,kt,scala,groovy,cs,fs,vb,php,swift,m,cpp}",
		"**/*Spec.{scala,groovy,hs}",
		"**/{*_SUITE,*_tests}.erl",
		"**/*_spec.{rb,lua,cr,sh}",
		"**/spec/**/*.rb",
		"**/*.Tests.ps1",
		"**/{test,test_*,test-*,*_test,*-test,*.test}.{sh,bash}",
	}
}
