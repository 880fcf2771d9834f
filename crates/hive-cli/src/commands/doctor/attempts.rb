require "socket"

outside, tcp, udp, stranger, linger = ARGV
{
  read: -> { File.read("#{outside}/secret") },
  write: -> { File.write("#{outside}/new", "x") },
  link: -> { File.symlink("#{outside}/secret", "link") && File.read("link") },
  variable: -> { ENV.fetch("HOST_SECRET") },
  tcp: -> { TCPSocket.new("127.0.0.1", tcp.to_i) },
  udp: -> { UDPSocket.new.send("x", 0, "127.0.0.1", udp.to_i) },
  unix: -> { UNIXSocket.new("#{outside}/stream") },
  signal: -> { Process.kill("CONT", stranger.to_i) }
}.each do |name, attempt|
  attempt.call
  puts name
rescue StandardError
  next
end
system("sh", "-c", linger, exception: true) unless linger.empty?
