// The driver's streams, events and graphs.

#include "test/cuda/stand-ins/Machine.h"

#include <chrono>
#include <utility>

using namespace stand_in;
using Time = std::chrono::steady_clock::time_point;

struct CUevent_st {
  CUcontext context;
  bool isTimed;
  std::shared_ptr<CUstream_st> stream{};
  size_t end = 0;
  CUgraph capture = nullptr;
  std::shared_ptr<Time> time = std::make_shared<Time>();
};

CUresult cuCtxGetStreamPriorityRange(int *lowest, int *highest) {
  return call([&] { std::tie(*lowest, *highest) = std::pair(0, -5); });
}

CUresult cuStreamCreateWithPriority(CUstream *handle, unsigned flags, int) {
  return call([&] {
    require(flags == CU_STREAM_NON_BLOCKING,
            "the stand-in lacks streams that wait for the default one");
    auto stream = std::make_shared<CUstream_st>();
    stream->context = getContext();
    Machine::get().streams[ *handle = stream.get()] = stream;
  });
}

CUresult cuStreamDestroy(CUstream stream) {
  return call([&] {
    getStream(stream).advance(stream->getEnd());
    Machine::get().streams.erase(stream);
  });
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext *context) {
  return call([&] {
    *context =
        Machine::get().streams.contains(stream) ? stream->context : getStream(stream).context;
  });
}

CUresult cuStreamQuery(CUstream handle) {
  return call([&] {
    CUstream_st &stream = getStream(handle);
    require(!stream.capture, "a stream that is captured cannot be queried",
            CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    require(stream.advance(stream.getEnd()), "", CUDA_ERROR_NOT_READY);
  });
}

CUresult cuStreamSynchronize(CUstream stream) {
  return call([&] { getStream(stream).finish(); });
}

CUresult cuEventCreate(CUevent *event, unsigned flags) {
  return call([&] { *event = new CUevent_st{getContext(), flags != CU_EVENT_DISABLE_TIMING}; });
}

CUresult cuEventDestroy(CUevent event) {
  return call([&] { delete event; });
}

CUresult cuEventRecord(CUevent event, CUstream handle) {
  return call([&] {
    CUstream_st &stream = getStream(handle);
    require(event->context == stream.context, "the event is of another context",
            CUDA_ERROR_INVALID_HANDLE);
    if (event->isTimed)
      stream.add(
          [time = event->time] { return (*time = std::chrono::steady_clock::now()) != Time(); });
    event->stream = stream.shared_from_this();
    event->end = stream.getEnd();
    event->capture = stream.capture;
  });
}

CUresult cuStreamWaitEvent(CUstream handle, CUevent event, unsigned) {
  return call([&] {
    CUstream_st &stream = getStream(handle);
    require(event->stream != nullptr, "the event was never recorded");
    require(!stream.capture || stream.capture == event->capture,
            "a capture cannot wait for work outside it", CUDA_ERROR_STREAM_CAPTURE_ISOLATION);
    if (!event->capture) {
      stream.queue.push_back({nullptr, event->stream, event->end});
      return;
    }
    stream.capture = event->capture;
    stream.capture->streams[&stream] = &stream != stream.capture->origin;
    if (&stream == stream.capture->origin)
      stream.capture->streams[event->stream.get()] = false;
  });
}

// The name of CUDA 12.0, which later drivers keep.
#undef cuEventElapsedTime
extern "C"
    __attribute__((visibility("default"))) CUresult cuEventElapsedTime(float *milliseconds,
                                                                       CUevent start, CUevent end) {
  return call([&] {
    for (CUevent event : {start, end}) {
      require(event->isTimed && event->stream, "the event has no time", CUDA_ERROR_INVALID_HANDLE);
      require(event->stream->done >= event->end, "the event has not happened",
              CUDA_ERROR_NOT_READY);
    }
    *milliseconds = std::chrono::duration<float, std::milli>(*end->time - *start->time).count();
  });
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
  return call([&] { *mode = CUstreamCaptureMode(std::exchange(getCaptureMode(), *mode)); });
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status) {
  return call([&] {
    *status =
        getStream(stream).capture ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
  });
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
  return call([&] {
    require(mode == CU_STREAM_CAPTURE_MODE_GLOBAL, "the stand-in has only the strictest mode");
    getStream(stream).capture = new CUgraph_st{{}, stream, {{stream, false}}};
    ++Machine::get().captures;
  });
}

CUresult cuStreamEndCapture(CUstream origin, CUgraph *graph) {
  return call([&] {
    *graph = getStream(origin).capture;
    --Machine::get().captures;
    bool isJoined = true;
    for (auto [stream, isAhead] : (*graph)->streams) {
      stream->capture = nullptr;
      isJoined &= !isAhead;
    }
    require(isJoined, "a stream has not joined the origin again",
            CUDA_ERROR_STREAM_CAPTURE_UNJOINED);
  });
}

CUresult cuGraphInstantiate(CUgraphExec *executable, CUgraph graph, unsigned long long) {
  return call([&] { *executable = reinterpret_cast<CUgraphExec>(new CUgraph_st(*graph)); });
}

/// An event may still name it, so only its content goes.
CUresult cuGraphDestroy(CUgraph graph) {
  return call([&] { *graph = {}; });
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
  return call([&] { delete reinterpret_cast<CUgraph>(executable); });
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  return call([&] {
    for (const Work &work : reinterpret_cast<CUgraph>(executable)->work)
      getStream(stream).add(work);
  });
}
