# Every Ruby that a test command starts loads this first. It waits for RSpec or minitest to be defined, since loading
# either would choose its version ahead of Bundler, and then has it write one line of JSON for each result. For the
# same reason it needs no library.
module ErrandReporter
  FOLDER = File.dirname(__dir__)

  class << self
    # Runs the block, which says whether it passed, as the one test run of this process. A failure is held.
    def report
      ENV['ERRAND_REPORTING'] = '1'
      @file = new_report
      @pid = Process.pid
      passed = yield
      write(event: 'end')
      File.write("#{@file.path}.held", "1\n") unless passed
    ensure
      @file = nil
    end

    def claimed?
      ENV.key?('ERRAND_REPORTING')
    end

    def names
      pattern = File.read("#{FOLDER}/names", encoding: 'UTF-8')
      pattern unless pattern.empty?
    end

    # Says whether the tests of a file are in question.
    def wants?(path)
      @files ||= File.read("#{FOLDER}/files", encoding: 'UTF-8').split('/')
      @files.empty? || @files.include?(File.basename(path.to_s))
    end

    def write(fields)
      return unless @file && @pid == Process.pid
      @file.syswrite("{#{fields.reject { |_, value| value.nil? }.map { |key, value| "\"#{key}\":#{quoted(value)}" }.join(',')}}\n")
    end

    def relative(path)
      File.expand_path(path.to_s, @start).sub("#{@start}/", '')
    end

    private

    def new_report
      @start = Dir.pwd
      path = IO.popen(['sh', '-c', '. "$0" && new_report events && printf %s "$report"', "#{FOLDER}/reporter.sh"], &:read)
      File.open(path, 'ab')
    end

    def quoted(value)
      text = value.to_s[0, 4096].dup.force_encoding('UTF-8').scrub
      "\"#{text.gsub(/["\\\x00-\x1f]/) { |character| format('\u%04x', character.ord) }}\""
    end
  end

  module MinitestRun
    def run(args = [])
      return super if ErrandReporter.claimed?
      names = ErrandReporter.names
      unless ErrandReporter.wants?(nil)
        Minitest::Runnable.runnables.select! do |suite|
          suite.instance_methods.grep(/\Atest_/).any? { |test| ErrandReporter.wants?(Array(suite.instance_method(test).source_location).first) }
        end
      end
      ErrandReporter.report { super(names ? args + ['-n', "/#{names}/"] : args) }
      true
    end
  end

  # Only the first reporter is the run's own. Tests may make others.
  module MinitestResults
    def start
      MinitestResults.own ||= self
      super
    end

    def record(result)
      MinitestResults.note(result) if equal?(MinitestResults.own)
      super
    end

    class << self
      attr_accessor :own

      def note(result)
        # A spec's number changes when another is put before it.
        name = result.name.to_s.sub(/\Atest_\d{4}_/, '')
        failure = result.failure unless result.skipped?
        file, = result.source_location if result.respond_to?(:source_location)
        ErrandReporter.write(
          event: result.skipped? ? 'skip' : failure ? 'fail' : 'pass', suite: result.respond_to?(:klass) ? result.klass : result.class.name,
          name: name, declared: name, source: file && ErrandReporter.relative(file), message: failure && failure.message,
          output: failure && "#{failure.message}\n#{failure.location}"
        )
      end
    end
  end

  module RSpecRun
    def run(*args)
      return super if ErrandReporter.claimed?
      ErrandReporter.report { super(*args) == 0 }
      0
    end

    def setup(*)
      return super if RSpecResults.world
      RSpecResults.world = RSpec.world
      names = ErrandReporter.names
      RSpec.configuration.full_description = Regexp.new(names) if names
      RSpec.configuration.define_singleton_method(:files_to_run) { super().select { |path| ErrandReporter.wants?(path) } }
      super
      RSpec.configuration.force(fail_fast: false)
      # A file that does not load has been reported, and need not keep the others from running.
      RSpec.world.wants_to_quit = false if RSpec.world.non_example_failure && RSpec.world.example_groups.any?
    end
  end

  module RSpecResults
    class << self
      attr_accessor :world
    end

    def example_finished(example)
      if RSpec.world.equal?(RSpecResults.world) && equal?(RSpec.configuration.reporter)
        result = example.execution_result
        error = result.exception if result.status == :failed
        file = ErrandReporter.relative(example.metadata[:rerun_file_path] || example.file_path)
        # An example with no name is described by its values, whose addresses move when another is put before it.
        name = example.full_description.strip.scrub.gsub(/(#<[\w:]+):0x\h+/, '\\1')
        ErrandReporter.write(
          event: { passed: 'pass', failed: 'fail' }.fetch(result.status, 'skip'), suite: file, source: file,
          name: name, declared: example.description, message: error && error.message.to_s.strip,
          output: error && "#{error.class}: #{error.message}\n#{example.location}"
        )
      end
      super
    end

    def notify_non_example_exception(error, context)
      if RSpec.world.equal?(RSpecResults.world)
        file = context[/while loading (.+)\./, 1]
        ErrandReporter.write(
          event: file ? 'unloaded' : 'crashed', suite: file ? ErrandReporter.relative(file) : context, output: "#{error.class}: #{error.message}"
        )
      end
      super
    end
  end

  name_of = Module.instance_method(:name)
  hooks = {
    'Minitest::CompositeReporter' => lambda { |reporter|
      reporter.prepend(MinitestResults)
      Minitest.singleton_class.prepend(MinitestRun)
    },
    'RSpec::Core::Runner' => ->(runner) { runner.prepend(RSpecRun) },
    'RSpec::Core::Reporter' => ->(reporter) { reporter.prepend(RSpecResults) }
  }
  unless claimed?
    TracePoint.new(:end) do |point|
      hook = hooks.delete(name_of.bind(point.self).call)
      hook.call(point.self) if hook
    end.enable
  end
end
