#include "sim/report/video_writer.hpp"

#include <fmt/core.h>

#include <cmath>

#include "base/text.hpp"
#include "peripherals/devices/speaker.hpp"
#include "sim/host/input_file.hpp"

namespace beamsim {
namespace {

constexpr const char* log_name = "ffmpeg.log";

std::vector<std::string> ffmpeg_command(const std::string& arguments) {
  std::vector<std::string> command{"ffmpeg", "-loglevel", "error", "-y"};
  for (const std::string_view word : split(arguments, ' ')) command.emplace_back(word);
  return command;
}

size_t samples_in(double seconds) {
  return std::llround(std::max(seconds, 0.0) * Speaker::sample_rate) * Speaker::channels;
}

}  // namespace

VideoWriter::VideoWriter(const std::string& path, Format format) : file_(path), format_(format) {
  try {
    folder_.emplace(fs::temp_directory_path());
  } catch (const fs::filesystem_error& error) {
    file_.fail("there is no folder for temporary files: " + error.code().message());
  }
  try {
    if (!run_process(ffmpeg_command("-version"), folder_->path(), log_name)) fail();
  } catch (const std::system_error&) {
    file_.fail(
        "MP4 and WebM need the program ffmpeg. Install it, as with 'sudo apt install ffmpeg', or ask for a "
        "GIF");
  }
}

void VideoWriter::fail() const {
  constexpr size_t max_length = 400;
  const std::string log = contents_of(folder_->path() / log_name);
  file_.fail("ffmpeg has failed: " + log.substr(0, std::min(log.find('\n'), max_length)));
}

void VideoWriter::begin(const Picture& picture, const ClipFrame& frame) {
  // Players expect colour at half the resolution, which needs an even size.
  shown_ = {picture.width + picture.width % 2, picture.height + picture.height % 2};
  period_ = frame.period;
  start_seconds_ = frame.end_seconds - frame.period;
  // The codecs are ffmpeg's usual ones for the format, so that any build of it will do.
  const char* const quality = format_ == Format::mp4
                                  ? "-crf 20 -preset veryfast -f mp4"
                                  : "-crf 32 -b:v 0 -deadline realtime -cpu-used 7 -row-mt 1 -f webm";
  try {
    encoder_.emplace(
        ffmpeg_command(fmt::format("-f rawvideo -pixel_format rgb24 -video_size {}x{} -framerate {:.4f} "
                                   "-i - -pix_fmt yuv420p -colorspace smpte170m {} pictures",
                                   shown_.width, shown_.height, 1 / period_, quality)),
        folder_->path(), log_name);
  } catch (const std::system_error& error) {
    file_.spoil(fmt::format("ffmpeg cannot be started: {}", error.what()));
  }
}

void VideoWriter::write_picture() {
  ++frames_;
  if (encoder_)
    encoder_->write(
        {reinterpret_cast<const char*>(shown_.pixels.data()), shown_.pixels.size() * sizeof(Rgb)});
}

void VideoWriter::add_frame(const ClipFrame& frame) {
  Picture picture = frame.picture();
  if (frames_ == 0) begin(picture, frame);
  // The file has a steady rate. So a picture stays while sync is lost, and keeps in step with the sound.
  const auto due =
      static_cast<u64>(std::llround(std::min(frame.end_seconds - start_seconds_, max_seconds()) / period_));
  while (frames_ != 0 && frames_ + 1 < due) write_picture();
  shown_ = fitted(std::move(picture), shown_.width, shown_.height);
  if (frames_ < due || frames_ == 0) write_picture();
}

void VideoWriter::add_sound(std::span<const std::int16_t> samples, double end_seconds) {
  if (!sound_.is_open()) {
    constexpr double longest_frame_seconds = 0.25;
    early_sound_.insert(early_sound_.end(), samples.begin(), samples.end());
    const size_t wanted = samples_in(frames_ == 0 ? longest_frame_seconds : end_seconds - start_seconds_);
    early_sound_.insert(early_sound_.begin(), wanted - std::min(wanted, early_sound_.size()), 0);
    early_sound_.erase(early_sound_.begin(), early_sound_.end() - static_cast<std::ptrdiff_t>(wanted));
    if (frames_ == 0) return;
    sound_.open(folder_->path() / "sound", std::ios::binary);
    samples = early_sound_;
  }
  sound_.write(reinterpret_cast<const char*>(samples.data()),
               static_cast<std::streamsize>(samples.size_bytes()));
}

void VideoWriter::finish() {
  constexpr double usual_period = 1.0 / 60;
  if (frames_ == 0) add_frame({black_picture, usual_period, usual_period});
  const double seconds = static_cast<double>(frames_) * period_;
  add_sound({}, start_seconds_ + seconds);
  sound_.close();
  if (!encoder_) file_.commit();  // This throws the cause.
  if (!encoder_->finish()) fail();
  if (!sound_) file_.fail("there is no room for its sound in " + folder_->path().parent_path().string());

  const std::string arguments = fmt::format(
      "-nostdin -i pictures -f s16le -ar {} -ac {} -i sound -c:v copy -af apad,atrim=end={:.6f} -b:a 128k {} "
      "clip",
      Speaker::sample_rate, Speaker::channels, seconds,
      format_ == Format::mp4 ? "-movflags +faststart -f mp4" : "-f webm");
  if (!PipedProcess(ffmpeg_command(arguments), folder_->path(), log_name).finish()) fail();
  const InputFile clip(folder_->path() / "clip");
  for (u64 offset = 0; offset < clip.size(); offset += mib) {
    const std::vector<u8> bytes = clip.read(offset, std::min<u64>(mib, clip.size() - offset));
    file_.write({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  }
  file_.commit();
}

}  // namespace beamsim
