commands:
  test: {run: [sh, test/split_test.sh], report: tap}
