// How much stack recursion may use before the system is asked, and if it won't tell.
#define FUT_STACK_UNASKED ((uintptr_t)32 << 10)
#define FUT_STACK_UNKNOWN ((uintptr_t)256 << 10)
#define FUT_STACK_MOST ((uintptr_t)1 << 30)

// How far this thread's stack reaches below `start`, less a margin for frames that are not checked.
static FUT_COLD uintptr_t fut_stack_room(uintptr_t start) {
  uintptr_t low = 0;
  size_t size = 0;
#if defined(__linux__) && defined(_GNU_SOURCE)
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
    void *address;
    if (pthread_attr_getstack(&attributes, &address, &size) == 0) low = (uintptr_t)address;
    pthread_attr_destroy(&attributes);
  }
#elif defined(__APPLE__)
  size = pthread_get_stacksize_np(pthread_self());
  low = (uintptr_t)pthread_get_stackaddr_np(pthread_self()) - size;
#endif
  if (start < low || start - low > size) return FUT_STACK_UNKNOWN;
  uintptr_t room = start - low < FUT_STACK_MOST ? start - low : FUT_STACK_MOST;
  uintptr_t margin = room / 8 + FUT_STACK_UNASKED;
  return room > margin ? room - margin : 0;
}

static FUT_OUT_OF_LINE bool fut_check_stack(struct futhark_context *ctx, const char *place) {
  // Sanitizers move local variables off the stack.
  uintptr_t here = (uintptr_t)__builtin_frame_address(0);
  if (here > ctx->stack_start) ctx->stack_start = here;
  uintptr_t used = ctx->stack_start - here;
  if (used <= FUT_STACK_UNASKED) return true;
  if (ctx->stack_room == 0) ctx->stack_room = fut_stack_room(ctx->stack_start);
  if (used <= ctx->stack_room) return true;
  fut_fail(ctx, FUTHARK_PROGRAM_ERROR, "%s: recursion is too deep for this thread's stack", place);
  return false;
}
