#include "app/run_files.hpp"

#include <fmt/core.h>

#include <cstring>
#include "sim/host/output_file.hpp"
#include "sim/host/paths.hpp"
#include "sim/host/terminal.hpp"
#include "sim/media/pictures/png.hpp"

namespace beamsim {

RunFiles::RunFiles(Session& session, const BatchOptions& options) : session_(session), options_(options) {
  if (!options.screenshot.empty()) screenshot_.emplace(options.screenshot);
  if (!options.report.empty() && options.report != standard_output) report_.emplace(options.report);
  if (!options.trace.empty()) trace_.emplace(session, options.trace);
  if (!options.clip.empty()) clip_.emplace(session.machine(), options.clip, session.options().first_frame);
  if (!options.vcd.empty()) {
    const u64 first = std::max(session.options().first_frame, session.monitor().frames() + 1);
    const u64 usual = options.last_frame(session) != never ? options.last_frame(session) : first;
    waveform_.emplace(session, options.vcd, options.vcd_frames.value_or(FrameRange{usual, usual}));
  }
  if (!options.html.empty()) {
    page_.emplace(options.html);
    heat_.emplace(session.timing());
  }
  if (options.wav.empty()) return;
  wav_.emplace(options.wav);
  SF_INFO format{.samplerate = Speaker::sample_rate,
                 .channels = Speaker::channels,
                 .format = SF_FORMAT_WAV | SF_FORMAT_PCM_16};
  sound_.reset(sf_open_fd(wav_->descriptor(), SFM_WRITE, &format, SF_FALSE));
  if (!sound_) wav_->fail(sf_strerror(nullptr));
  session.speaker().listen();
}

std::vector<FileUse> RunFiles::outputs_of(const BatchOptions& options) {
  return {{"--screenshot", options.screenshot},
          {"--wav", options.wav},
          {"--html", options.html},
          {"--trace", options.trace},
          {"--clip", options.clip},
          {"--vcd", options.vcd},
          {"--report", options.report == standard_output ? "" : options.report}};
}

void RunFiles::update() {
  write_sound();
  if (trace_) trace_->update();
}

void RunFiles::write_sound() {
  if (!sound_) return;
  const std::vector<std::int16_t> samples = session_.speaker().take();
  if (sound_is_full()) return;
  if (sf_write_short(sound_.get(), samples.data(), std::ssize(samples)) != std::ssize(samples)) {
    const std::string cause = std::strerror(errno);
    sound_.reset();
    wav_->spoil(cause);
  }
}

bool RunFiles::finish(const Outcome& outcome) {
  bool all_saved = true;
  const auto finish = [&](auto& file, const auto& action) {
    if (file) all_saved &= try_saving(action);
    file.reset();
  };
  const auto save = [&](std::optional<OutputFile>& file, const auto& contents) {
    finish(file, [&] {
      file->write(contents());
      file->commit();
    });
  };
  save(page_, [&] { return make_page(session_, outcome, *heat_); });
  save(screenshot_, [&] {
    if (session_.monitor().frames() > 0) return encode_png(session_.monitor().picture());
    tell_user(options_.screenshot + " is black, as there was no frame");
    return encode_png(black_picture());
  });
  finish(trace_, [&] { trace_->finish(); });
  finish(waveform_, [&] {
    if (const std::string remark = waveform_->finish(); !remark.empty()) tell_user(remark);
  });
  finish(clip_, [&] {
    if (clip_->is_cut())
      tell_user(fmt::format("{} holds only the first {} seconds", options_.clip, GifClip::max_seconds));
    clip_->finish();
  });
  finish(wav_, [&] {
    if (sound_is_full())
      tell_user(fmt::format("{} holds only the first {} hours", options_.wav, max_sound_hours));
    if (const int error = sound_ ? sf_close(sound_.release()) : 0) wav_->spoil(sf_error_number(error));
    wav_->commit();
  });
  return all_saved;
}

bool RunFiles::save_report(const Outcome& outcome) {
  if (!report_) return true;
  report_->write(make_report(session_, outcome));
  return try_saving([&] { report_->commit(); });
}

}  // namespace beamsim
