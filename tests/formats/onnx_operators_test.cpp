#include <gtest/gtest.h>

#include <set>

#include "formats/onnx/element_types.h"
#include "formats/onnx/operators/table.h"
#include "tercel/error.h"
#include "tercel/model.h"

namespace tercel::onnx {
namespace {

TEST(OnnxOperators, AreFoundInTheirOwnDomainOnly) {
  std::set<const Operator*> seen;
  for (const OperatorInfo& info : operators_of(Encoding::onnx)) {
    const Operator* row = find_operator(info.domain, info.name);
    EXPECT_TRUE(row != nullptr && seen.insert(row).second) << info.name;
  }
  ASSERT_NE(find_operator("", "Conv"), nullptr);
  EXPECT_EQ(find_operator("vendor", "Conv"), nullptr);
  EXPECT_EQ(find_operator("", "conv"), nullptr);
}

TEST(OnnxElementTypes, UnknownCodesAreRefused) {
  EXPECT_EQ(dtype_from_code(16), DType::bf16);
  for (const int64_t code : {-1, 0, 14, 27, 1000}) EXPECT_THROW(dtype_from_code(code), Error);
}

}  // namespace
}  // namespace tercel::onnx
