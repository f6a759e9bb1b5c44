#include "workers/python/opcodes.h"

#include <bit>
#include <charconv>
#include <vector>

#include "ipc/shared/words.h"
#include "workers/bytecode/magic.h"
#include "workers/bytecode/text.h"

namespace rea::python {
namespace {

// A row says how a version differs from the one before. Each word is an opcode's number, name and operand,
// then the numbers of an Opcode without those that are zero at its end. A number alone is no longer an
// opcode. opcode_row.py prints a row.
constexpr std::array<std::string_view, bytecode::python_magics.size()> opcode_rows{
    // magic number 3413, Python 3.8
    "1,POP_TOP,-,-1 2,ROT_TWO,- 3,ROT_THREE,- 4,DUP_TOP,-,1 5,DUP_TOP_TWO,-,2 6,ROT_FOUR,- 9,NOP,- "
    "10,UNARY_POSITIVE,- 11,UNARY_NEGATIVE,- 12,UNARY_NOT,- 15,UNARY_INVERT,- "
    "16,BINARY_MATRIX_MULTIPLY,-,-1 17,INPLACE_MATRIX_MULTIPLY,-,-1 19,BINARY_POWER,-,-1 "
    "20,BINARY_MULTIPLY,-,-1 22,BINARY_MODULO,-,-1 23,BINARY_ADD,-,-1 24,BINARY_SUBTRACT,-,-1 "
    "25,BINARY_SUBSCR,-,-1 26,BINARY_FLOOR_DIVIDE,-,-1 27,BINARY_TRUE_DIVIDE,-,-1 "
    "28,INPLACE_FLOOR_DIVIDE,-,-1 29,INPLACE_TRUE_DIVIDE,-,-1 50,GET_AITER,- 51,GET_ANEXT,-,1 "
    "52,BEFORE_ASYNC_WITH,-,1 53,BEGIN_FINALLY,-,6 54,END_ASYNC_FOR,-,-7 55,INPLACE_ADD,-,-1 "
    "56,INPLACE_SUBTRACT,-,-1 57,INPLACE_MULTIPLY,-,-1 59,INPLACE_MODULO,-,-1 60,STORE_SUBSCR,-,-3 "
    "61,DELETE_SUBSCR,-,-2 62,BINARY_LSHIFT,-,-1 63,BINARY_RSHIFT,-,-1 64,BINARY_AND,-,-1 "
    "65,BINARY_XOR,-,-1 66,BINARY_OR,-,-1 67,INPLACE_POWER,-,-1 68,GET_ITER,- 69,GET_YIELD_FROM_ITER,- "
    "70,PRINT_EXPR,-,-1 71,LOAD_BUILD_CLASS,-,1 72,YIELD_FROM,-,-1 73,GET_AWAITABLE,- "
    "75,INPLACE_LSHIFT,-,-1 76,INPLACE_RSHIFT,-,-1 77,INPLACE_AND,-,-1 78,INPLACE_XOR,-,-1 "
    "79,INPLACE_OR,-,-1 81,WITH_CLEANUP_START,-,2 82,WITH_CLEANUP_FINISH,-,-3 83,RETURN_VALUE,-,-1 "
    "84,IMPORT_STAR,-,-1 85,SETUP_ANNOTATIONS,- 86,YIELD_VALUE,- 87,POP_BLOCK,- 88,END_FINALLY,-,-6 "
    "89,POP_EXCEPT,-,-3 90,STORE_NAME,n,-1 91,DELETE_NAME,n 92,UNPACK_SEQUENCE,i,-1,0,1 "
    "93,FOR_ITER,j,1,0,0,0,-2 94,UNPACK_EX,i,0,0,1 95,STORE_ATTR,n,-2 96,DELETE_ATTR,n,-1 "
    "97,STORE_GLOBAL,n,-1 98,DELETE_GLOBAL,n 100,LOAD_CONST,k,1 101,LOAD_NAME,n,1 102,BUILD_TUPLE,i,1,0,-1 "
    "103,BUILD_LIST,i,1,0,-1 104,BUILD_SET,i,1,0,-1 105,BUILD_MAP,i,1,0,-2 106,LOAD_ATTR,n "
    "107,COMPARE_OP,c,-1 108,IMPORT_NAME,n,-1 109,IMPORT_FROM,n,1 110,JUMP_FORWARD,j "
    "111,JUMP_IF_FALSE_OR_POP,a,-1,0,0,0,1 112,JUMP_IF_TRUE_OR_POP,a,-1,0,0,0,1 113,JUMP_ABSOLUTE,a "
    "114,POP_JUMP_IF_FALSE,a,-1 115,POP_JUMP_IF_TRUE,a,-1 116,LOAD_GLOBAL,n,1 122,SETUP_FINALLY,j,0,0,0,0,6 "
    "124,LOAD_FAST,l,1 125,STORE_FAST,l,-1 126,DELETE_FAST,l 130,RAISE_VARARGS,i,0,0,-1 "
    "131,CALL_FUNCTION,i,0,0,-1 132,MAKE_FUNCTION,i,-1,0,-1,15 133,BUILD_SLICE,i,1,0,-1 "
    "135,LOAD_CLOSURE,f,1 136,LOAD_DEREF,f,1 137,STORE_DEREF,f,-1 138,DELETE_DEREF,f "
    "141,CALL_FUNCTION_KW,i,-1,0,-1 142,CALL_FUNCTION_EX,i,-1,0,-1,1 143,SETUP_WITH,j,1,0,0,0,5 "
    "144,EXTENDED_ARG,i 145,LIST_APPEND,i,-1 146,SET_ADD,i,-1 147,MAP_ADD,i,-2 148,LOAD_CLASSDEREF,f,1 "
    "149,BUILD_LIST_UNPACK,i,1,0,-1 150,BUILD_MAP_UNPACK,i,1,0,-1 151,BUILD_MAP_UNPACK_WITH_CALL,i,1,0,-1 "
    "152,BUILD_TUPLE_UNPACK,i,1,0,-1 153,BUILD_SET_UNPACK,i,1,0,-1 154,SETUP_ASYNC_WITH,j,0,0,0,0,5 "
    "155,FORMAT_VALUE,i,0,0,-1,4 156,BUILD_CONST_KEY_MAP,i,0,0,-1 157,BUILD_STRING,i,1,0,-1 "
    "158,BUILD_TUPLE_UNPACK_WITH_CALL,i,1,0,-1 160,LOAD_METHOD,n,1 161,CALL_METHOD,i,-1,0,-1 "
    "162,CALL_FINALLY,j,0,0,0,0,1 163,POP_FINALLY,i,-6 ",
    // magic number 3425, Python 3.9
    "48,RERAISE,-,-3 49,WITH_EXCEPT_START,-,1 53 74,LOAD_ASSERTION_ERROR,-,1 81 82,LIST_TO_TUPLE,- 88 "
    "117,IS_OP,i,-1 118,CONTAINS_OP,i,-1 121,JUMP_IF_NOT_EXC_MATCH,a,-2 149 150 151 152 153 158 "
    "162,LIST_EXTEND,i,-1 163,SET_UPDATE,i,-1 164,DICT_MERGE,i,-1 165,DICT_UPDATE,i,-1 ",
    // magic number 3439, Python 3.10
    "30,GET_LEN,-,1 31,MATCH_MAPPING,-,1 32,MATCH_SEQUENCE,-,1 33,MATCH_KEYS,-,2 "
    "34,COPY_DICT_WITHOUT_KEYS,- 48 99,ROT_N,i 119,RERAISE,i,-3 129,GEN_START,i,-1 152,MATCH_CLASS,i,-1 ",
    // magic number 3495, Python 3.11
    "0,CACHE,- 2,PUSH_NULL,-,1 3 4 5 6 16 17 19 20 22 23 24 25,BINARY_SUBSCR,-,-1,4 26 27 28 29 "
    "33,MATCH_KEYS,-,1 34 35,PUSH_EXC_INFO,-,1 36,CHECK_EXC_MATCH,- 37,CHECK_EG_MATCH,- 53,BEFORE_WITH,-,1 "
    "54,END_ASYNC_FOR,-,-2 55 56 57 59 60,STORE_SUBSCR,-,-3,1 62 63 64 65 66 67 72 73 75,RETURN_GENERATOR,- "
    "76 77 78 79 87,ASYNC_GEN_WRAP,- 88,PREP_RERAISE_STAR,-,-1 89,POP_EXCEPT,-,-1 "
    "92,UNPACK_SEQUENCE,i,-1,1,1 95,STORE_ATTR,n,-2,4 99,SWAP,i 106,LOAD_ATTR,n,0,4 107,COMPARE_OP,c,-1,2 "
    "111,JUMP_IF_FALSE_OR_POP,j,-1,0,0,0,1 112,JUMP_IF_TRUE_OR_POP,j,-1,0,0,0,1 113 "
    "114,POP_JUMP_FORWARD_IF_FALSE,j,-1 115,POP_JUMP_FORWARD_IF_TRUE,j,-1 116,LOAD_GLOBAL,n,1,5,1,1 "
    "119,RERAISE,i,-1 120,COPY,i,1 121 122,BINARY_OP,i,-1,1 123,SEND,j,0,0,0,0,-1 "
    "128,POP_JUMP_FORWARD_IF_NOT_NONE,j,-1 129,POP_JUMP_FORWARD_IF_NONE,j,-1 131,GET_AWAITABLE,i "
    "132,MAKE_FUNCTION,i,0,0,-1,15 134,JUMP_BACKWARD_NO_INTERRUPT,b 135,MAKE_CELL,f 136,LOAD_CLOSURE,f,1 "
    "137,LOAD_DEREF,f,1 138,STORE_DEREF,f,-1 139,DELETE_DEREF,f 140,JUMP_BACKWARD,b 141 "
    "142,CALL_FUNCTION_EX,i,-2,0,-1,1 143 149,COPY_FREE_VARS,i 151,RESUME,i 152,MATCH_CLASS,i,-2 154 "
    "160,LOAD_METHOD,n,1,10 161 166,PRECALL,i,0,1,-1 171,CALL,i,-1,4 172,KW_NAMES,k "
    "173,POP_JUMP_BACKWARD_IF_NOT_NONE,b,-1 174,POP_JUMP_BACKWARD_IF_NONE,b,-1 "
    "175,POP_JUMP_BACKWARD_IF_FALSE,b,-1 176,POP_JUMP_BACKWARD_IF_TRUE,b,-1 ",
    // magic number 3531, Python 3.12
    "3,INTERPRETER_EXIT,-,-1 4,END_FOR,-,-2 5,END_SEND,-,-1 10 25,BINARY_SUBSCR,-,-1,1 26,BINARY_SLICE,-,-2 "
    "27,STORE_SLICE,-,-4 55,CLEANUP_THROW,-,-1 70 82 84 86 87,LOAD_LOCALS,-,1 88 93,FOR_ITER,j,1,1 "
    "106,LOAD_ATTR,n,0,9,1,1 107,COMPARE_OP,c,-1,1 111 112 114,POP_JUMP_IF_FALSE,j,-1 "
    "115,POP_JUMP_IF_TRUE,j,-1 116,LOAD_GLOBAL,n,1,4,1,1 121,RETURN_CONST,k 123,SEND,j,0,1 "
    "127,LOAD_FAST_CHECK,l,1 128,POP_JUMP_IF_NOT_NONE,j,-1 129,POP_JUMP_IF_NONE,j,-1 "
    "141,LOAD_SUPER_ATTR,n,-2,1,1,1 143,LOAD_FAST_AND_CLEAR,l,1 148 150,YIELD_VALUE,i 160 166 "
    "171,CALL,i,-1,3,-1 173,CALL_INTRINSIC_1,i 174,CALL_INTRINSIC_2,i,-1 175,LOAD_FROM_DICT_OR_GLOBALS,n "
    "176,LOAD_FROM_DICT_OR_DEREF,f ",
    // magic number 3571, Python 3.13
    "1,BEFORE_ASYNC_WITH,-,1 2,BEFORE_WITH,-,1 3 4,BINARY_SLICE,-,-2 5,BINARY_SUBSCR,-,-1,1 "
    "6,CHECK_EG_MATCH,- 7,CHECK_EXC_MATCH,- 8,CLEANUP_THROW,-,-1 9,DELETE_SUBSCR,-,-2 10,END_ASYNC_FOR,-,-2 "
    "11,END_FOR,-,-1 12,END_SEND,-,-1 13,EXIT_INIT_CHECK,-,-1 14,FORMAT_SIMPLE,- 15,FORMAT_WITH_SPEC,-,-1 "
    "16,GET_AITER,- 18,GET_ANEXT,-,1 19,GET_ITER,- 20,GET_LEN,-,1 21,GET_YIELD_FROM_ITER,- "
    "22,INTERPRETER_EXIT,-,-1 23,LOAD_ASSERTION_ERROR,-,1 24,LOAD_BUILD_CLASS,-,1 25,LOAD_LOCALS,-,1 "
    "26,MAKE_FUNCTION,- 27,MATCH_KEYS,-,1 28,MATCH_MAPPING,-,1 29,MATCH_SEQUENCE,-,1 30,NOP,- "
    "31,POP_EXCEPT,-,-1 32,POP_TOP,-,-1 33,PUSH_EXC_INFO,-,1 34,PUSH_NULL,-,1 35,RETURN_GENERATOR,-,1 "
    "36,RETURN_VALUE,-,-1 37,SETUP_ANNOTATIONS,- 38,STORE_SLICE,-,-4 39,STORE_SUBSCR,-,-3,1 "
    "40,TO_BOOL,-,0,3 41,UNARY_INVERT,- 42,UNARY_NEGATIVE,- 43,UNARY_NOT,- 44,WITH_EXCEPT_START,-,1 "
    "45,BINARY_OP,i,-1,1 46,BUILD_CONST_KEY_MAP,i,0,0,-1 47,BUILD_LIST,i,1,0,-1 48,BUILD_MAP,i,1,0,-2 "
    "49,BUILD_SET,i,1,0,-1 50,BUILD_SLICE,i,1,0,-1 51,BUILD_STRING,i,1,0,-1 52,BUILD_TUPLE,i,1,0,-1 "
    "53,CALL,i,-1,3,-1 54,CALL_FUNCTION_EX,i,-2,0,-1,1 55,CALL_INTRINSIC_1,i 56,CALL_INTRINSIC_2,i,-1 "
    "57,CALL_KW,i,-2,0,-1 58,COMPARE_OP,c,-1,1 59,CONTAINS_OP,i,-1,1 60,CONVERT_VALUE,i 61,COPY,i,1 "
    "62,COPY_FREE_VARS,i 63,DELETE_ATTR,n,-1 64,DELETE_DEREF,f 65,DELETE_FAST,l 66,DELETE_GLOBAL,n "
    "67,DELETE_NAME,n 68,DICT_MERGE,i,-1 69,DICT_UPDATE,i,-1 71,EXTENDED_ARG,i 72,FOR_ITER,j,1,1 "
    "73,GET_AWAITABLE,i 74,IMPORT_FROM,n,1 75,IMPORT_NAME,n,-1 76,IS_OP,i,-1 77,JUMP_BACKWARD,b,0,1 "
    "78,JUMP_BACKWARD_NO_INTERRUPT,b 79,JUMP_FORWARD,j 80,LIST_APPEND,i,-1 81,LIST_EXTEND,i,-1 "
    "82,LOAD_ATTR,n,0,9,1,1 83,LOAD_CONST,k,1 84,LOAD_DEREF,f,1 85,LOAD_FAST,l,1 86,LOAD_FAST_AND_CLEAR,l,1 "
    "87,LOAD_FAST_CHECK,l,1 88,LOAD_FAST_LOAD_FAST,l,2 89,LOAD_FROM_DICT_OR_DEREF,f "
    "90,LOAD_FROM_DICT_OR_GLOBALS,n 91,LOAD_GLOBAL,n,1,4,1,1 92,LOAD_NAME,n,1 93,LOAD_SUPER_ATTR,n,-2,1,1,1 "
    "94,MAKE_CELL,f 95,MAP_ADD,i,-2 96,MATCH_CLASS,i,-2 97,POP_JUMP_IF_FALSE,j,-1,1 "
    "98,POP_JUMP_IF_NONE,j,-1,1 99,POP_JUMP_IF_NOT_NONE,j,-1,1 100,POP_JUMP_IF_TRUE,j,-1,1 "
    "101,RAISE_VARARGS,i,0,0,-1 102,RERAISE,i,-1 103,RETURN_CONST,k 104,SEND,j,0,1 105,SET_ADD,i,-1 "
    "106,SET_FUNCTION_ATTRIBUTE,i,-1 107,SET_UPDATE,i,-1 108,STORE_ATTR,n,-2,4 109,STORE_DEREF,f,-1 "
    "110,STORE_FAST,l,-1 111,STORE_FAST_LOAD_FAST,l 112,STORE_FAST_STORE_FAST,l,-2 113,STORE_GLOBAL,n,-1 "
    "114,STORE_NAME,n,-1 115,SWAP,i 116,UNPACK_EX,i,0,0,1 117,UNPACK_SEQUENCE,i,-1,1,1 118,YIELD_VALUE,i "
    "119 120 121 122 123 124 125 126 127 128 129 130 131 132 133 134 135 136 137 138 139 140 141 142 143 "
    "144 145 146 147 149,RESUME,i 150 151 152 155 156 157 162 163 164 165 171 172 173 174 175 176 ",
    // magic number 3627, Python 3.14
    "1,BINARY_SLICE,-,-2 2,BUILD_TEMPLATE,-,-1 4,CALL_FUNCTION_EX,-,-3 5,CHECK_EG_MATCH,- "
    "6,CHECK_EXC_MATCH,- 7,CLEANUP_THROW,-,-1 8,DELETE_SUBSCR,-,-2 9,END_FOR,-,-1 10,END_SEND,-,-1 "
    "11,EXIT_INIT_CHECK,-,-1 12,FORMAT_SIMPLE,- 13,FORMAT_WITH_SPEC,-,-1 14,GET_AITER,- 15,GET_ANEXT,-,1 "
    "16,GET_ITER,- 18,GET_LEN,-,1 19,GET_YIELD_FROM_ITER,- 20,INTERPRETER_EXIT,-,-1 21,LOAD_BUILD_CLASS,-,1 "
    "22,LOAD_LOCALS,-,1 23,MAKE_FUNCTION,- 24,MATCH_KEYS,-,1 25,MATCH_MAPPING,-,1 26,MATCH_SEQUENCE,-,1 "
    "27,NOP,- 28,NOT_TAKEN,- 29,POP_EXCEPT,-,-1 30,POP_ITER,-,-1 31,POP_TOP,-,-1 32,PUSH_EXC_INFO,-,1 "
    "33,PUSH_NULL,-,1 34,RETURN_GENERATOR,-,1 35,RETURN_VALUE,- 36,SETUP_ANNOTATIONS,- 37,STORE_SLICE,-,-4 "
    "38,STORE_SUBSCR,-,-3,1 39,TO_BOOL,-,0,3 40,UNARY_INVERT,- 41,UNARY_NEGATIVE,- 42,UNARY_NOT,- "
    "43,WITH_EXCEPT_START,-,1 44,BINARY_OP,i,-1,5 45,BUILD_INTERPOLATION,i,-1,0,-1,1 46,BUILD_LIST,i,1,0,-1 "
    "47,BUILD_MAP,i,1,0,-2 48,BUILD_SET,i,1,0,-1 49,BUILD_SLICE,i,1,0,-1 50,BUILD_STRING,i,1,0,-1 "
    "51,BUILD_TUPLE,i,1,0,-1 52,CALL,i,-1,3,-1 53,CALL_INTRINSIC_1,i 54,CALL_INTRINSIC_2,i,-1 "
    "55,CALL_KW,i,-2,3,-1 56,COMPARE_OP,c,-1,1 57,CONTAINS_OP,i,-1,1 58,CONVERT_VALUE,i 59,COPY,i,1 "
    "60,COPY_FREE_VARS,i 61,DELETE_ATTR,n,-1 62,DELETE_DEREF,f 63,DELETE_FAST,l 64,DELETE_GLOBAL,n "
    "65,DELETE_NAME,n 66,DICT_MERGE,i,-1 67,DICT_UPDATE,i,-1 68,END_ASYNC_FOR,i,-2 69,EXTENDED_ARG,i "
    "70,FOR_ITER,j,1,1 71,GET_AWAITABLE,i 72,IMPORT_FROM,n,1 73,IMPORT_NAME,n,-1 74,IS_OP,i,-1 "
    "75,JUMP_BACKWARD,b,0,1 76,JUMP_BACKWARD_NO_INTERRUPT,b 77,JUMP_FORWARD,j 78,LIST_APPEND,i,-1 "
    "79,LIST_EXTEND,i,-1 80,LOAD_ATTR,n,0,9,1,1 81,LOAD_COMMON_CONSTANT,i,1 82,LOAD_CONST,k,1 "
    "83,LOAD_DEREF,l,1 84,LOAD_FAST,l,1 85,LOAD_FAST_AND_CLEAR,l,1 86,LOAD_FAST_BORROW,l,1 "
    "87,LOAD_FAST_BORROW_LOAD_FAST_BORROW,l,2 88,LOAD_FAST_CHECK,l,1 89,LOAD_FAST_LOAD_FAST,l,2 "
    "90,LOAD_FROM_DICT_OR_DEREF,f 91,LOAD_FROM_DICT_OR_GLOBALS,n 92,LOAD_GLOBAL,n,1,4,1,1 93,LOAD_NAME,n,1 "
    "94,LOAD_SMALL_INT,i,1 95,LOAD_SPECIAL,i,1 96,LOAD_SUPER_ATTR,n,-2,1,1,1 97,MAKE_CELL,f 98,MAP_ADD,i,-2 "
    "99,MATCH_CLASS,i,-2 100,POP_JUMP_IF_FALSE,j,-1,1 101,POP_JUMP_IF_NONE,j,-1,1 "
    "102,POP_JUMP_IF_NOT_NONE,j,-1,1 103,POP_JUMP_IF_TRUE,j,-1,1 104,RAISE_VARARGS,i,0,0,-1 "
    "105,RERAISE,i,-1 106,SEND,j,0,1 107,SET_ADD,i,-1 108,SET_FUNCTION_ATTRIBUTE,i,-1 109,SET_UPDATE,i,-1 "
    "110,STORE_ATTR,n,-2,4 111,STORE_DEREF,f,-1 112,STORE_FAST,l,-1 113,STORE_FAST_LOAD_FAST,l "
    "114,STORE_FAST_STORE_FAST,l,-2 115,STORE_GLOBAL,n,-1 116,STORE_NAME,n,-1 117,SWAP,i "
    "118,UNPACK_EX,i,0,0,1 119,UNPACK_SEQUENCE,i,-1,1,1 120,YIELD_VALUE,i 128,RESUME,i 149 ",
};

Action action_of(std::string_view name, Operand operand) {
  using enum Action;
  const bool is_variable = operand == Operand::local || operand == Operand::cell;
  if (is_one_of(name, {"LOAD_CONST", "LOAD_SMALL_INT"})) return load_constant;
  if (is_one_of(name, {"LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS"})) return load_global;
  if (is_one_of(name, {"LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR"})) return load_attribute;
  if (is_variable && name.starts_with("LOAD_")) return load_local;
  if (is_variable ? name.starts_with("STORE_") : is_one_of(name, {"STORE_NAME", "STORE_GLOBAL"}))
    return store;
  if (name == "PUSH_NULL") return push_null;
  if (name == "IMPORT_NAME") return import_module;
  if (name == "IMPORT_FROM") return import_member;
  if (is_one_of(name, {"CALL", "CALL_KW", "CALL_METHOD"}) || name.starts_with("CALL_FUNCTION")) return call;
  if (is_one_of(name, {"RETURN_VALUE", "RETURN_CONST", "RAISE_VARARGS", "RERAISE", "JUMP_FORWARD",
                       "JUMP_ABSOLUTE"}) ||
      name.starts_with("JUMP_BACKWARD"))
    return leave;
  for (const std::string_view prefix : {"POP_", "JUMP_", "STORE_", "DELETE_"}) {
    if (name.starts_with(prefix)) return consume;
  }
  return is_one_of(name, {"NOP", "NOT_TAKEN", "PRECALL", "KW_NAMES", "MAKE_CELL"}) ? consume : compute;
}

void apply_row(std::array<Opcode, 256>& opcodes, std::string_view row) {
  for (const std::string_view word : bytecode::split(row)) {
    const std::vector<std::string_view> fields = bytecode::split(word, ',');
    const auto number = [&](std::size_t index) {
      int value = 0;
      if (index < fields.size()) std::from_chars(fields[index].begin(), fields[index].end(), value);
      return value;
    };
    if (fields.size() == 1) {
      opcodes.at(number(0)) = {};
      continue;
    }
    const auto operand = static_cast<Operand>(fields[2][0]);
    opcodes.at(number(0)) = {fields[1], operand,   action_of(fields[1], operand),
                             number(3), number(4), number(5),
                             number(6), number(7)};
  }
}

}  // namespace

std::int64_t Opcode::effect(std::uint32_t argument) const {
  const std::int64_t count = counted_bits != 0 ? std::popcount(argument & static_cast<unsigned>(counted_bits))
                                               : std::int64_t{argument};
  return base_effect + effect_per_argument * count;
}

const std::array<Opcode, 256>& opcodes_of(unsigned version) {
  static const auto tables = [] {
    std::vector<std::array<Opcode, 256>> all;
    std::array<Opcode, 256> opcodes;
    for (const std::string_view row : opcode_rows) {
      apply_row(opcodes, row);
      all.push_back(opcodes);
    }
    return all;
  }();
  return tables.at(version - bytecode::oldest_python);
}

}  // namespace rea::python
