//===- RaiseAsm.cpp - Turns inline PTX into intrinsics --------------------===//
//
// Triton and MLIR write many instructions as inline PTX, most often to give
// them a predicate. Once raised, an instruction has one form for the later
// steps:
//
//   asm "@$0 mbarrier.init.shared.b64 [$1], 4;"(%p, %a)
//     ->  if (%p) llvm.nvvm.mbarrier.init.shared(%a, 4)
//
//===----------------------------------------------------------------------===//

#include "HookBuilder.h"
#include "Steps.h"
#include "WgmmaCall.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;
using namespace refold;
using namespace refold::sim;

namespace {
struct Statement {
  /// Whether one of the parts between the opcode's dots is `modifier`.
  bool has(StringRef modifier) const {
    return is_contained(split(opcode, '.'), modifier);
  }

  /// The predicate after the `@`, if there is one.
  StringRef guard;
  StringRef opcode;
  /// Without their brackets and braces. An address reads "$1+16".
  SmallVector<std::string> operands;
};
} // namespace

/// Drops comments, labels and declarations.
static SmallVector<Statement> parse(StringRef text) {
  SmallVector<Statement> statements;
  for (StringRef line : split(text, '\n')) {
    for (StringRef source : split(line.split("//").first, ';')) {
      SmallVector<StringRef> words;
      SplitString(source, words, " \t,|{}[]");
      ArrayRef<StringRef> rest = ArrayRef(words).drop_while(
          [](StringRef word) { return word.ends_with(":"); });
      Statement statement;
      if (!rest.empty() && rest.front().starts_with("@"))
        statement.guard = rest.consume_front().drop_front();
      if (rest.empty() || rest.front() == ".reg")
        continue;
      statement.opcode = rest.consume_front();
      for (StringRef word : rest) {
        if (!statement.operands.empty() &&
            (word.starts_with("+") || statement.operands.back().ends_with('+')))
          statement.operands.back() += word;
        else
          statement.operands.emplace_back(word);
      }
      statements.push_back(std::move(statement));
    }
  }
  return statements;
}

namespace {
class Raiser {
public:
  using Handler = void (Raiser::*)(const Statement &);

  explicit Raiser(CallInst &call) : call(call), builder(&call) {}

  /// Null for an instruction that this step does not know.
  static Handler findHandler(const Statement &statement);

  /// Replaces the call. Returns false for operands that it does not know.
  bool run(ArrayRef<Statement> statements);

private:
  Value *read(StringRef operand, Type *type);
  Value *read(const Statement &statement, unsigned index, Type *type);
  Value *readWord(const Statement &statement, unsigned index) {
    return read(statement, index, builder.getInt32Ty());
  }
  int64_t readImmediate(const Statement &statement, unsigned index);
  void write(const Statement &statement, unsigned index, Value *value);
  Value *callIntrinsic(Intrinsic::ID id, const Statement &statement,
                       ArrayRef<unsigned> operands);
  void raiseGuarded(const Statement &statement);

  void skip(const Statement &) {}
  void raiseMove(const Statement &statement);
  void raiseTest(const Statement &statement);
  void raiseSelect(const Statement &statement);
  void raiseAccess(const Statement &statement);
  void raiseSimple(const Statement &statement);
  void raiseCopy(const Statement &statement);
  void raiseTensorCopy(const Statement &statement);
  void raiseMma(const Statement &statement);
  void raiseWgmma(const Statement &statement);

  CallInst &call;
  HookBuilder builder;
  StringMap<Value *> registers;
  bool failed = false;
};

/// An instruction whose operands are its results, and then those of an
/// intrinsic.
struct Simple {
  StringRef prefix;
  unsigned results;
  unsigned inputs;
  Intrinsic::ID intrinsic;
};
} // namespace

static const Simple *findSimple(const Statement &statement) {
  using namespace Intrinsic;
  // clang-format off
  static constexpr Simple table[] = {
      {"bar.arrive",                    0, 2, nvvm_barrier_cta_arrive_aligned_count},
      {"bar.sync",                      0, 1, nvvm_barrier_cta_sync_aligned_all},
      {"bar.sync",                      0, 2, nvvm_barrier_cta_sync_aligned_count},
      {"cp.async.bulk.commit_group",    0, 0, nvvm_cp_async_bulk_commit_group},
      {"cp.async.bulk.wait_group.read", 0, 1, nvvm_cp_async_bulk_wait_group_read},
      {"cp.async.bulk.wait_group",      0, 1, nvvm_cp_async_bulk_wait_group},
      {"elect.sync",                    2, 1, nvvm_elect_sync},
      {"fence.mbarrier_init",           0, 0, nvvm_fence_mbarrier_init_release_cluster},
      {"fence.proxy.async.shared",      0, 0, nvvm_fence_proxy_async_shared_cta},
      {"mbarrier.arrive.expect_tx.",    1, 2, nvvm_mbarrier_arrive_expect_tx_scope_cta_space_cta},
      {"mbarrier.arrive.shared",        1, 1, nvvm_mbarrier_arrive_shared},
      {"mbarrier.arrive.shared",        1, 2, nvvm_mbarrier_arrive_scope_cta_space_cta},
      {"mbarrier.expect_tx.",           0, 2, nvvm_mbarrier_expect_tx_scope_cta_space_cta},
      {"mbarrier.init.",                0, 2, nvvm_mbarrier_init_shared},
      {"mbarrier.inval.",               0, 1, nvvm_mbarrier_inval_shared},
      {"mbarrier.try_wait.parity.",     1, 2, nvvm_mbarrier_try_wait_parity_scope_cta_space_cta},
      {"mbarrier.try_wait.parity.",     1, 3, nvvm_mbarrier_try_wait_parity_tl_scope_cta_space_cta},
      {"wgmma.commit_group.",           0, 0, nvvm_wgmma_commit_group_sync_aligned},
      {"wgmma.fence.",                  0, 0, nvvm_wgmma_fence_sync_aligned},
      {"wgmma.wait_group.",             0, 1, nvvm_wgmma_wait_group_sync_aligned},
  };
  // clang-format on
  const Simple *found = find_if(table, [&](const Simple &row) {
    return statement.opcode.starts_with(row.prefix) &&
           statement.operands.size() == row.results + row.inputs;
  });
  return found == std::end(table) ? nullptr : found;
}

Raiser::Handler Raiser::findHandler(const Statement &statement) {
  if (findSimple(statement))
    return &Raiser::raiseSimple;
  return StringSwitch<Handler>(statement.opcode)
      .Cases({"bra", "bra.uni", "prefetch.tensormap"}, &Raiser::skip)
      .StartsWith("mov.",
                  statement.operands.size() == 2 ? &Raiser::raiseMove : nullptr)
      .Cases({"setp.ne.b32", "setp.ne.u32"}, &Raiser::raiseTest)
      .Cases({"selp.b32", "selp.u32"}, &Raiser::raiseSelect)
      .StartsWith("ld.global.", &Raiser::raiseAccess)
      .StartsWith("ld.shared", &Raiser::raiseAccess)
      .StartsWith("st.global.", &Raiser::raiseAccess)
      .StartsWith("st.shared", &Raiser::raiseAccess)
      .StartsWith("cp.async.ca.", &Raiser::raiseCopy)
      .StartsWith("cp.async.cg.", &Raiser::raiseCopy)
      .StartsWith("cp.async.bulk.tensor.", &Raiser::raiseTensorCopy)
      .StartsWith("mma.sync.aligned.", &Raiser::raiseMma)
      .StartsWith("wgmma.mma_async.sync.aligned.", &Raiser::raiseWgmma)
      .Default(nullptr);
}

//===----------------------------------------------------------------------===//
// Operands
//===----------------------------------------------------------------------===//

Value *Raiser::read(StringRef operand, Type *type) {
  if (auto [base, offset] = operand.split('+'); !offset.empty())
    return builder.convert(
        builder.CreateAdd(read(base, builder.getInt64Ty()),
                          read(offset, builder.getInt64Ty())),
        type);
  if (int64_t number; to_integer(operand, number))
    return builder.convert(builder.getInt64(number), type);
  if (Value *value = registers.lookup(operand))
    return builder.convert(value, type);
  failed = true;
  return PoisonValue::get(type);
}

Value *Raiser::read(const Statement &statement, unsigned index, Type *type) {
  return read(index < statement.operands.size()
                  ? StringRef(statement.operands[index])
                  : "",
              type);
}

int64_t Raiser::readImmediate(const Statement &statement, unsigned index) {
  auto *number = dyn_cast<ConstantInt>(readWord(statement, index));
  failed |= !number;
  return number ? number->getSExtValue() : 0;
}

void Raiser::write(const Statement &statement, unsigned index, Value *value) {
  if (index < statement.operands.size())
    registers[statement.operands[index]] = value;
  else
    failed = true;
}

/// Gives the intrinsic these operands of the statement, and zeros for the rest.
Value *Raiser::callIntrinsic(Intrinsic::ID id, const Statement &statement,
                             ArrayRef<unsigned> operands) {
  Function *callee = Intrinsic::getOrInsertDeclaration(call.getModule(), id);
  SmallVector<Value *> arguments;
  for (auto [index, type] : enumerate(callee->getFunctionType()->params()))
    arguments.push_back(index < operands.size()
                            ? read(statement, operands[index], type)
                            : Constant::getNullValue(type));
  return builder.CreateCall(callee, arguments);
}

//===----------------------------------------------------------------------===//
// Instructions
//===----------------------------------------------------------------------===//

void Raiser::raiseMove(const Statement &statement) {
  Value *source = registers.lookup(statement.operands[1]);
  write(statement, 0,
        source ? source : read(statement, 1, builder.getInt64Ty()));
}

void Raiser::raiseTest(const Statement &statement) {
  write(statement, 0,
        builder.CreateICmpNE(readWord(statement, 1), readWord(statement, 2)));
}

void Raiser::raiseSelect(const Statement &statement) {
  write(statement, 0,
        builder.CreateSelect(read(statement, 3, builder.getInt1Ty()),
                             readWord(statement, 1), readWord(statement, 2)));
}

/// `ld {values}, [address]` and `st [address], {values}`.
void Raiser::raiseAccess(const Statement &statement) {
  unsigned bits, count = statement.has("v4") ? 4 : statement.has("v2") ? 2 : 1;
  StringRef suffix = statement.opcode.rsplit('.').second;
  if (suffix.starts_with("s") || !to_integer(suffix.substr(1), bits) ||
      !is_contained({8U, 16U, 32U, 64U}, bits)) {
    failed = true;
    return;
  }
  Type *element = builder.getIntNTy(bits);
  Type *vector = FixedVectorType::get(element, count);
  Type *pointer = builder.getPtrTy(
      unsigned(statement.has("global") ? Space::Global : Space::Shared));
  Align alignment(count * bits / 8);
  if (statement.has("ld")) {
    Value *values = builder.CreateAlignedLoad(
        vector, read(statement, count, pointer), alignment);
    for (unsigned i = 0; i < count; ++i)
      write(statement, i, builder.CreateExtractElement(values, i));
    return;
  }
  Value *values = PoisonValue::get(vector);
  for (unsigned i = 0; i < count; ++i)
    values =
        builder.CreateInsertElement(values, read(statement, 1 + i, element), i);
  builder.CreateAlignedStore(values, read(statement, 0, pointer), alignment);
}

void Raiser::raiseSimple(const Statement &statement) {
  auto [prefix, results, inputs, intrinsic] = *findSimple(statement);
  Value *result = callIntrinsic(intrinsic, statement,
                                to_vector(seq(results, results + inputs)));
  for (unsigned i = 0; i < results; ++i)
    write(statement, i,
          results == 1 ? result : builder.CreateExtractValue(result, i));
}

/// `cp.async [to], [from], bytes, source bytes`, where the last is optional.
void Raiser::raiseCopy(const Statement &statement) {
  int64_t bytes = readImmediate(statement, 2);
  failed |= !is_contained({4, 8, 16}, bytes);
  callIntrinsic(bytes == 4   ? Intrinsic::nvvm_cp_async_ca_shared_global_4_s
                : bytes == 8 ? Intrinsic::nvvm_cp_async_ca_shared_global_8_s
                             : Intrinsic::nvvm_cp_async_ca_shared_global_16_s,
                statement, {0, 1, statement.operands.size() > 3 ? 3U : 2U});
}

/// A load is `[tile], [map, {corner}], [mbarrier]`, and a store is
/// `[map, {corner}], [tile]`.
void Raiser::raiseTensorCopy(const Statement &statement) {
  bool stores = statement.has("bulk_group");
  unsigned rank = statement.operands.size() - (stores ? 2 : 3) -
                  statement.has("L2::cache_hint");
  Intrinsic::ID id = Intrinsic::lookupIntrinsicID(
      formatv("llvm.nvvm.cp.async.bulk.tensor.{0}.tile.{1}d",
              stores ? "s2g" : "g2s.cta", rank)
          .str());
  if (!id || !statement.has(utostr(rank) + "d") ||
      statement.opcode.contains("im2col")) {
    failed = true;
    return;
  }
  SmallVector<unsigned> operands =
      stores ? SmallVector{rank + 1} : SmallVector{0U, rank + 2};
  unsigned map = stores ? 0 : 1;
  append_range(operands, seq_inclusive(map, map + rank));
  callIntrinsic(id, statement, operands);
}

/// `mma {d}, {a}, {b}, {c}`.
void Raiser::raiseMma(const Statement &statement) {
  Intrinsic::ID id = StringSwitch<Intrinsic::ID>(statement.opcode)
                         .EndsWith("m16n8k16.row.col.f32.f16.f16.f32",
                                   Intrinsic::nvvm_mma_m16n8k16_row_col_f32_f32)
                         .EndsWith("m16n8k16.row.col.f32.bf16.bf16.f32",
                                   Intrinsic::nvvm_mma_m16n8k16_row_col_bf16)
                         .EndsWith("m16n8k8.row.col.f32.tf32.tf32.f32",
                                   Intrinsic::nvvm_mma_m16n8k8_row_col_tf32)
                         .Default(Intrinsic::not_intrinsic);
  if (!id) {
    failed = true;
    return;
  }
  Value *result = callIntrinsic(id, statement, to_vector(seq(4U, 14U)));
  for (unsigned i = 0; i < 4; ++i)
    write(statement, i, builder.CreateExtractValue(result, i));
}

/// The type and the N in "m64n128k16.f32.f16.f16".
static std::optional<Site> parseWgmmaShape(StringRef opcode) {
  Site site = {Site::Wgmma};
  StringRef rest = opcode.split(".m64n").second;
  if (rest.consumeInteger(10, site.columns) || site.columns == 0 ||
      site.columns > 256 || site.columns % 8)
    return std::nullopt;
  auto type = StringSwitch<std::optional<Site::MmaType>>(rest)
                  .Case("k16.f32.f16.f16", Site::F16)
                  .Case("k16.f32.bf16.bf16", Site::BF16)
                  .Case("k8.f32.tf32.tf32", Site::TF32)
                  .Default(std::nullopt);
  if (!type)
    return std::nullopt;
  site.type = *type;
  return site;
}

/// `wgmma {d}, a, b, scale d, scale a, scale b, transpose a, transpose b`. An A
/// in registers is four words and is never transposed. Nor is TF32.
void Raiser::raiseWgmma(const Statement &statement) {
  std::optional<Site> site = parseWgmmaShape(statement.opcode);
  if (!site) {
    failed = true;
    return;
  }
  unsigned next = 0;
  SmallVector<Value *> d;
  for (; next < site->columns / 2 && next < statement.operands.size(); ++next) {
    // What is only an output need not have a value.
    registers.try_emplace(statement.operands[next],
                          PoisonValue::get(builder.getFloatTy()));
    d.push_back(read(statement, next, builder.getFloatTy()));
  }
  site->a.inRegisters = statement.operands.size() - next > 7;
  SmallVector<Value *> a(4, builder.getInt32(0));
  Value *aDescriptor = builder.getInt64(0);
  if (site->a.inRegisters)
    for (Value *&word : a)
      word = readWord(statement, next++);
  else
    aDescriptor = read(statement, next++, builder.getInt64Ty());
  Value *bDescriptor = read(statement, next++, builder.getInt64Ty());
  Value *accumulates = readWord(statement, next++);
  site->a.negated = readImmediate(statement, next++) < 0;
  site->b.negated = readImmediate(statement, next++) < 0;
  if (site->type != Site::TF32) {
    site->a.transposed =
        !site->a.inRegisters && readImmediate(statement, next++);
    site->b.transposed = readImmediate(statement, next++);
  }
  failed |= next != statement.operands.size();

  Value *result = WgmmaCall::create(
      builder, *site, {d, a, aDescriptor, bDescriptor, accumulates});
  for (unsigned i = 0; i < d.size(); ++i)
    write(statement, i, builder.CreateExtractValue(result, i));
}

//===----------------------------------------------------------------------===//
// A piece of assembly
//===----------------------------------------------------------------------===//

void Raiser::raiseGuarded(const Statement &statement) {
  StringRef guard = statement.guard;
  bool negated = guard.consume_front("!");
  Value *runs = read(guard, builder.getInt1Ty());
  BasicBlock *skipped = call.getParent();
  Instruction *end =
      SplitBlockAndInsertIfThen(negated ? builder.CreateNot(runs) : runs,
                                call.getIterator(), /*Unreachable=*/false);
  StringMap<Value *> before = registers;
  builder.SetInsertPoint(end);
  (this->*findHandler(statement))(statement);

  for (const std::string &name : statement.operands) {
    Value *value = registers.lookup(name), *old = before.lookup(name);
    if (value == old)
      continue;
    builder.SetInsertPoint(skipped->getTerminator());
    old = old ? builder.convert(old, value->getType())
              : PoisonValue::get(value->getType());
    builder.SetInsertPoint(&call);
    PHINode *merged = builder.CreatePHI(value->getType(), 2);
    merged->addIncoming(old, skipped);
    merged->addIncoming(value, end->getParent());
    registers[name] = before[name] = merged;
  }
  builder.SetInsertPoint(&call);
}

bool Raiser::run(ArrayRef<Statement> statements) {
  auto getName = [](size_t index) { return "$" + utostr(index); };
  SmallVector<Type *> outputs = getResultTypes(call);
  for (auto [index, input] : enumerate(call.args()))
    registers[getName(outputs.size() + index)] = input;
  for (auto [index, constraint] :
       enumerate(cast<InlineAsm>(call.getCalledOperand())->ParseConstraints()))
    if (constraint.hasMatchingInput())
      registers[getName(index)] =
          registers.lookup(getName(constraint.MatchingInput));

  // A `try_wait` here blocks until it succeeds, so the loop around it can go.
  bool spins = any_of(statements, [](const Statement &statement) {
    return statement.has("try_wait");
  });
  for (const Statement &statement : statements) {
    if (statement.has("bra"))
      failed |= !spins;
    else if (!statement.guard.empty())
      raiseGuarded(statement);
    else
      (this->*findHandler(statement))(statement);
  }

  SmallVector<Value *> results;
  for (auto [index, type] : enumerate(outputs))
    results.push_back(read(getName(index), type));
  builder.replaceResults(call, results);
  call.eraseFromParent();
  return !failed;
}

Error sim::raiseInlineAsm(Function &function) {
  SmallVector<CallInst *> calls;
  for (Instruction &instruction : instructions(function))
    if (auto *call = dyn_cast<CallInst>(&instruction);
        call && call->isInlineAsm())
      calls.push_back(call);
  for (CallInst *call : calls) {
    StringRef text = cast<InlineAsm>(call->getCalledOperand())->getAsmString();
    SmallVector<Statement> statements = parse(text);
    if (all_of(statements, Raiser::findHandler) &&
        !Raiser(*call).run(statements))
      return complain("the inline assembly \"{0}\" is not supported", text);
  }
  return Error::success();
}
