# Installs a Gemfile's gems: the sandbox's own if they will do, and else downloaded. If the registry cannot be reached,
# a second Gemfile names those of them that the sandbox has, in whichever versions. If a gem's git repository
# cannot be reached, and it is in a group that tests do not load, the second Gemfile is the first without it.
require 'open3'
def bundle(*args)
  output, status = Open3.capture2e('bundle', *args)
  puts output.split(/^--- ERROR REPORT/).first
  [status.success?, output]
end
def setting(*args)
  system('bundle', 'config', *args, out: File::NULL) or abort
end

setting 'unset', '--local', 'gemfile' if File.exist?('.errand.Gemfile')
exit if bundle('check').first
setting 'set', '--local', 'path', File.join(Dir.home, '.bundle/gems')
installed, output = bundle('install', '--jobs', '4', '--retry', '1')
exit if installed

require 'bundler'
wanted = Bundler::Dsl.new.tap { |dsl| dsl.eval_gemfile(Bundler.default_gemfile) }.dependencies
from_git, wanted = wanted.partition { |gem| gem.source.is_a?(Bundler::Source::Git) }
if output.include?('Git error') && from_git.none? { |gem| (gem.groups & %i[default test]).any? }
  names = from_git.map(&:name)
  File.write('.errand.Gemfile', <<~GEMFILE)
    warn 'Gems from git could not be fetched, and are left out: #{names.join(', ')}.' if File.basename($0).start_with?('bundle')
    define_singleton_method(:gem) { |name, *rest| super(name, *rest) unless #{names}.include?(name) }
    eval_gemfile #{Bundler.default_gemfile.basename.to_s.inspect}
  GEMFILE
  IO.copy_stream(Bundler.default_lockfile, '.errand.Gemfile.lock') if Bundler.default_lockfile.exist?
  setting 'set', '--local', 'gemfile', '.errand.Gemfile'
  installed, output = bundle('install', '--jobs', '4', '--retry', '1')
  exit if installed
  File.delete('.errand.Gemfile.lock') if File.exist?('.errand.Gemfile.lock')
else
  wanted += from_git
end
abort unless output.match?(/Could not (fetch specs|reach host|download gem)|Net::HTTP|HTTPError|RemoteFetcher/)
setting 'unset', '--local', 'path'

own, others = wanted.partition { |gem| gem.source.instance_of?(Bundler::Source::Path) || gem.source.is_a?(Bundler::Source::Gemspec) }
present, absent = (others.map(&:name) | %w[rake minitest]).partition { |name| Gem::Specification.find_all_by_name(name).any? }
notice = "The registry could not be reached, so the sandbox's own gems stand in. Missing: #{absent.empty? ? 'none' : absent.join(', ')}."
lines = ['source Gem.default_sources.first', "warn #{notice.inspect} if File.basename($0).start_with?('bundle')"]
lines += own.uniq(&:name).map { |gem| "gem #{gem.name.inspect}, path: #{gem.source.path.to_s.inspect}" }
lines += (present - own.map(&:name)).map { |name| "gem #{name.inspect}#{', require: false' unless others.any? { |gem| gem.name == name && !gem.autorequire }}" }
File.write('.errand.Gemfile', lines.join("\n") + "\n")
setting 'set', '--local', 'gemfile', '.errand.Gemfile'
exit bundle('lock', '--local').first && bundle('check').first
